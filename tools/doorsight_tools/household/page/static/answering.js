// Says who a visit was: the buttons under a visit or a group, and what they send.

import {askName, confirm, dialog, peopleGrid} from "./dialogs.js";
import {IGNORED, STRANGERS, button, counted, h, picture} from "./dom.js";
import {post, state} from "./server.js";
import {act} from "./toast.js";

const NUMBERED = 9;
const numbers = [];

// A person keeps their key for as long as the page is open, whoever is added or removed.
export function keyOf(name) {
  for (const each of state.people) if (!numbers.includes(each)) numbers.push(each);
  const number = numbers.indexOf(name) + 1;
  return number && number <= NUMBERED ? String(number) : null;
}

export const nameOfKey = key => state.people.find(name => keyOf(name) === key);
export const said = answer => answer === STRANGERS ? "a stranger" : answer;

async function send(visits, to, options = {}) {
  const answers = answer => Object.fromEntries(visits.map(visit => [visit.id, answer(visit)]));
  const {to: saved, emptied} = await post("answer", {visits: answers(visit => visit.answer), to, ...options});
  const what = counted(visits.length, "visit");
  return {
    text: saved === null ? "Answer removed" : saved === IGNORED ? `${what} ignored` : `${what} saved as ${said(saved)}`,
    // It makes a person again only if they went with this answer, and so never one who was forgotten or renamed since.
    revert: () => post("answer", {visits: answers(() => saved), to: visits[0].answer, new: emptied, distinct: emptied}),
  };
}

export const answer = (visits, to) => act(send(visits, to));

export const answerWithName = visits => act(askName("Who is this?", "A new name adds a person.",
  (name, distinct) => send(visits, name, {new: true, distinct})));

export const faces = visit => Array.from({length: visit.crops}, (_, number) => picture(`faces/visit/${visit.id}/${number}`, "The visitor"));

export async function correct(visit, shown = faces(visit)) {
  const chosen = await dialog("Who was this?", close => [
    h(".strip", {}, shown),
    !visit.teaches && h("p.muted", {}, visit.reason === "picture"
      ? "Doorsight took this for a picture, so your answer is noted, and the face is not learnt."
      : "The face is too poor to learn from, so your answer is only noted."),
    peopleGrid(name => close(() => answer([visit], name)), visit.answer),
    h(".actions", {},
      visit.teaches && button("Somebody new…", () => close(() => answerWithName([visit]))),
      visit.answer !== STRANGERS && button("A stranger", () => close(() => answer([visit], STRANGERS))),
      visit.answer !== IGNORED && button("Ignore", () => close(() => answer([visit], IGNORED)))),
    h(".actions.minor", {},
      visit.answer && button("Remove my answer", () => close(() => answer([visit], null)), ".quiet"),
      button("Delete this visit…", () => close(() => deleteVisit(visit)), ".quiet.danger")),
  ]);
  await chosen?.();
}

async function deleteVisit(visit) {
  const warning = h("p", {}, "Its faces and your answer are deleted here for good. This cannot be undone.");
  if (await confirm("Delete this visit?", [warning], "Delete", ".primary.danger"))
    await act(post("delete-visit", {visit: visit.id}).then(() => ({text: "Visit deleted"})));
}

// The likely ones always have a button, and the others too while they are few.
export function nameButtons(likely, choose, most) {
  const names = state.people.length <= most ? state.people : state.people.filter(name => likely.includes(name));
  return names.map(name => button(h("bdi", {}, name), () => choose(name), likely.includes(name) ? ".likely" : "", {"data-key": keyOf(name)}));
}

export function keyActions(choose, chooseByName) {
  return key => {
    const to = {s: STRANGERS, d: IGNORED}[key] ?? nameOfKey(key);
    if (to) choose(to);
    else if (key === "n") chooseByName();
    return Boolean(to) || key === "n";
  };
}

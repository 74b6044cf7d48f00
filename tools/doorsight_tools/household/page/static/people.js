// Everybody, with how well each is named, and uploads.

import {askName} from "./dialogs.js";
import {STRANGERS, button, counted, empty, h, portrait, reconcile, sentence, show} from "./dom.js";
import {get, post} from "./server.js";
import {complain, say} from "./toast.js";

export const linkTo = name => `#person?${new URLSearchParams({name})}`;
export const titleOf = name => name === STRANGERS ? "Strangers" : name;

export function people(root) {
  const warnings = h("div"), cards = h(".people"), nothing = h("div");
  root.append(h(".heading", {}, h("h2", {}, "People"), button("Add a person…", () => pickFiles(addPerson))), warnings, cards, nothing);
  return async () => {
    const found = await get("people");
    reconcile(warnings, found.warnings, text => text, text => h("p.warning", {}, sentence(text)));
    reconcile(cards, found.people.map(person => ({...person, reading: found.reading && !person.photographs && !person.answers})), person => person.name,
      person => h("a.panel.person", {href: linkTo(person.name)}, portrait(person.name), h(".stack", {}, h("h2", {}, h("bdi", {}, titleOf(person.name))), facts(person))));
    show(nothing, !found.people.length && {}, () => empty("Nobody yet", "Name a visit under ", h("a", {href: "#review"}, "To review"), ", or add a person from photographs."));
  };
}

export function facts(person) {
  if (person.name === STRANGERS) return [h("p.muted", {}, "Faces that never get a name")];
  const sources = [person.photographs && counted(person.photographs, "photograph"), person.answers && counted(person.answers, "visit")].filter(Boolean);
  return [
    h("p.muted", {}, sources.length ? `Known from ${sources.join(" and ")}` : person.reading ? "Reading their pictures…" : "No usable face yet"),
    person.visits > 0 && h("p", {}, person.visits === 1 ? `${person.named ? "Named" : "Not named"} on their last visit` : `Named on ${person.named} of their last ${person.visits} visits`),
    person.visits > 1 && h("meter", {max: person.visits, value: person.named, low: 0.7 * person.visits, optimum: person.visits, "aria-hidden": true}),
    person.disputes > 0 && h("p", {}, h("span.tag.unsure", {}, `${counted(person.disputes, "answer")} to check`)),
    person.to_add && h("p.muted.small", {}, `Worth adding: ${person.to_add}`),
  ];
}

export function pickFiles(use) {
  const input = h("input", {type: "file", multiple: true, accept: "image/*,video/*,.heic"});
  input.onchange = () => input.files.length && use([...input.files]);
  input.click();
}

// Gives the name as it was saved. One bad file does not stop the others.
export async function upload(files, name, options = {}) {
  const refused = [];
  let saved;
  for (const [number, file] of files.entries()) {
    say(`Sending ${number + 1} of ${files.length}…`);
    try {
      saved = (await post(`upload?${new URLSearchParams({name, file: file.name, ...options})}`, file)).name;
    } catch (error) {
      if (error.similar) throw error;
      refused.push(`${file.name}: ${error.message}`);
    }
  }
  const added = `Added ${counted(files.length - refused.length, "picture")}`;
  if (!saved) throw new Error(`Nothing was added. ${refused[0]}`);
  if (refused.length) complain(new Error(`${added}. Left out ${refused.slice(0, 3).join(". ")}`));
  else say(added);
  return saved;
}

async function addPerson(files) {
  const name = await askName("Who is in these pictures?", "Ask them first. Five pictures from different days work best.",
    (typed, distinct) => upload(files, typed, {new: "", ...(distinct && {distinct: ""})}));
  if (name) location.hash = linkTo(name);
}

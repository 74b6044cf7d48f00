// One person: their pictures and answers, and renaming, merging and forgetting.

import {answer, correct} from "./answering.js";
import {askName, confirm, dialog, peopleGrid} from "./dialogs.js";
import {STRANGERS, button, day, empty, h, list, picture, portrait, reconcile, sentence, show} from "./dom.js";
import {facts, linkTo, pickFiles, titleOf, upload} from "./people.js";
import {get, post, state} from "./server.js";
import {act, clearSteps, complain, hush, say} from "./toast.js";

const STEP = 36;

export function person(root, asked, refresh) {
  const name = asked.get("name") ?? "", head = h("div"), disputes = h("div"), pictures = h(".pictures");
  const more = button("More pictures", () => { count += STEP; refresh(); }, ".more", {hidden: true});
  let count = STEP;
  root.append(h("a.back", {href: "#people"}, "‹ People"), head, disputes, pictures, more);
  return async () => {
    const {items, ...found} = await get("person", {name});
    const shown = found.exists ? items.slice(0, count) : [];
    show(head, {...found, others: state.people.length > 1}, header);
    reconcile(disputes, shown.filter(item => item.disputed), item => item.file, item => dispute(name, item));
    reconcile(pictures, shown.filter(item => !item.disputed), item => item.file, item => tile(name, item));
    more.hidden = items.length <= count;
  };
}

function header(found) {
  const {name} = found, resident = name !== STRANGERS;
  if (!found.exists) return empty("Nobody of that name", "They may have been renamed, merged or forgotten.");
  return h("section.panel.stack", {},
    h(".person", {}, portrait(name), h(".stack", {}, h("h2", {}, h("bdi", {}, titleOf(name))), facts(found))),
    h(".actions", {},
      button("Add pictures…", () => pickFiles(files => upload(files, name).catch(complain)), ".primary"),
      resident && [
        button("Visits", () => { location.hash = `#timeline?${new URLSearchParams({person: name})}`; }),
        button("Rename…", () => rename(name)),
        found.others && button("Merge…", () => merge(name)),
        button("Forget…", () => forget(name), ".danger"),
      ]));
}

const faceOf = (name, item) => picture("faces/picture", "", {name, key: item.key});
const visitOf = (name, item) => ({id: item.visit, answer: name, teaches: true});
const dayOf = id => day(Date.parse(id.replace(/^(....)(..)(..)T(..)(..)(..)Z.*/, "$1-$2-$3T$4:$5:$6Z")) / 1000);

function dispute(name, item) {
  const figure = (image, caption) => h("figure", {}, image, h("figcaption", {}, h("bdi", {}, caption)));
  const visit = visitOf(name, item), stand = () => post("confirm", {name, visit: item.visit}).then(() => ({text: `Confirmed as ${name}`}));
  return h("section.panel.dispute.stack", {},
    h("p", {}, h("b", {}, `Is this really ${name}? `), item.rival ? `It looks more like ${item.rival}.` : "It does not look like their photographs.", " It is not used until you say."),
    h(".pair", {}, figure(faceOf(name, item), `At the door, ${dayOf(item.visit)}`), figure(portrait(name), name), item.rival && figure(portrait(item.rival), item.rival)),
    h(".actions", {},
      item.rival && button(`It is ${item.rival}`, () => answer([visit], item.rival), ".likely"),
      button(`It is ${name}`, () => act(stand())),
      button("Other…", () => correct(visit, [faceOf(name, item)]))));
}

function tile(name, item) {
  const open = () => item.visit ? correct(visitOf(name, item), [faceOf(name, item)]) : editPhotograph(name, item);
  return h(`button.tile${item.used ? "" : ".unused"}`, {type: "button", onclick: open}, faceOf(name, item),
    h("span.label", {}, item.visit ? `Visit, ${dayOf(item.visit)}` : item.file),
    item.note && h(`span.small.${item.spare || item.used ? "muted" : "doubt"}`, {}, item.spare ? "Not needed" : sentence(item.note)));
}

async function editPhotograph(name, item) {
  const chosen = await dialog(item.file, close => [
    h(".strip", {}, faceOf(name, item)),
    item.note && h("p.warning", {}, sentence(item.note)),
    state.people.some(other => other !== name) && h("p.muted", {}, "If it shows somebody else, move it to them:"),
    peopleGrid(to => close({to}), name),
    h(".actions", {}, button("Remove this picture", () => close({to: null}), ".danger")),
  ]);
  if (!chosen) return;
  const {to} = chosen;
  act(post("move-picture", {name, file: item.file, to}).then(({file}) => ({
    text: to ? `Picture moved to ${to}` : "Picture removed",
    revert: () => to ? post("move-picture", {name: to, file, to: name}) : post("restore-picture", {name, file}),
  })));
}

async function rename(name) {
  const saved = await askName(`Rename ${name}`, "They keep their Home Assistant entities.", to => post("rename", {name, to}), name);
  if (saved) leave(linkTo(saved.name), `${name} is now ${saved.name}`);
}

async function merge(name) {
  const to = await dialog(`${name} is the same person as…`, close => peopleGrid(close, name));
  const effect = h("p", {}, `All of ${name}’s pictures and answers go to ${to}, who keeps their name and their Home Assistant entities. There is no Undo for this.`);
  if (to && await confirm(`Merge ${name} into ${to}?`, [effect], "Merge"))
    post("merge", {name, to}).then(() => leave(linkTo(to), `Merged ${name} into ${to}`), complain);
}

async function forget(name) {
  try {
    say("Looking for all that is kept of them…");
    const plan = await post("forget/plan", {name});
    hush();
    const content = [h("p", {}, "This cannot be undone. Doorsight will:"), list(plan.steps), ...plan.warnings.map(text => h("p.warning", {}, sentence(text)))];
    if (!await confirm(`Forget ${name}?`, content, `Forget ${name}`, ".primary.danger")) return;
    say(`Forgetting ${name}…`);
    await post("forget", {name});
    leave("#people", `Forgot ${name}`);
  } catch (error) {
    complain(error);
  }
}

function leave(hash, text) {
  clearSteps();  // they hold the old name
  location.replace(hash);
  say(text);
}

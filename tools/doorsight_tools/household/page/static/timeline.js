// Visits by time, each with what was decided and why.

import {answer, answerWithName, correct, keyActions, nameButtons, said} from "./answering.js";
import {IGNORED, STRANGERS, button, clock, day, empty, h, picture, portrait, reconcile, show} from "./dom.js";
import {takesKeys} from "./keys.js";
import {get, state} from "./server.js";

const STEP = 18, MOST = 990;
const VERDICTS = [["", "Any verdict"], ["recognized", "Named"], ["unsure", "Not sure"], ["stranger", "Stranger"], ["picture", "A picture"]];

export const verdictTag = visit => h(`span.tag.${visit.verdict}`, {},
  visit.verdict === "recognized" ? h("bdi", {}, visit.like) : visit.verdict === "stranger" ? "Stranger" : visit.reason === "picture" ? "A picture" : "Not sure");

export function timeline(root, asked, refresh) {
  const filters = {door: "", person: "", verdict: "", date: "", ...Object.fromEntries(asked)};
  const bar = h(".filters"), cards = h(".timeline"), nothing = h("div");
  const more = button("Earlier visits", () => { count += STEP; refresh(); }, ".more", {hidden: true});
  let count = STEP, pressed = false;
  root.append(bar, cards, nothing, more);
  cards.onpointerdown = () => { pressed = true; };
  cards.onpointerup = cards.onpointercancel = cards.onpointerleave = () => { pressed = false; };

  function filter(key, value) {
    filters[key] = value;
    count = STEP;
    history.replaceState(null, "", `#timeline?${new URLSearchParams(Object.entries(filters).filter(([, each]) => each))}`);
    refresh();
  }

  const control = ({key, label, options}) => {
    const properties = {"aria-label": label, onchange: event => filter(key, event.target.value)};
    if (!options) return h("label.until", {}, h("span.muted", {}, "Up to"), h("input", {type: "date", value: filters.date, ...properties}));
    return h("select", properties, options.map(([value, text]) => h("option", {value, selected: value === filters[key]}, text)));
  };

  return async () => {
    const {date, ...query} = filters, before = date ? {before: new Date(`${date}T23:59:59.999`) / 1000} : {};
    const found = await get("timeline", {...query, ...before, count});
    const named = names => names.map(name => [name, name]);
    reconcile(bar, [
      {key: "person", label: "Person", options: [["", "Anyone"], ...named(state.people)]},
      {key: "verdict", label: "Verdict", options: VERDICTS},
      {key: "door", label: "Door", options: [["", "All doors"], ...named(state.doors)]},
      {key: "date", label: "Up to this day"},
    ], item => item.key, control);
    let lastDay;
    const rows = found.visits.flatMap(visit => {
      const heading = day(visit.time_s), first = heading !== lastDay;
      lastDay = heading;
      return [...(first ? [{id: `${heading} ${new Date(visit.time_s * 1000).toDateString()}`, heading}] : []), {...visit, people: state.people}];
    });
    while (pressed) await new Promise(resolve => setTimeout(resolve, 100));  // nothing moves under a finger
    reconcile(cards, rows, row => row.id, row => row.heading ? h("h2.day", {}, row.heading) : card(row));
    more.hidden = !found.more || count >= MOST;
    show(nothing, !rows.length && {filtered: Object.values(filters).some(Boolean)}, ({filtered}) => filtered
      ? empty("No such visits", "Try other filters.")
      : empty("No visits yet", "Walk up to the door, and your visit appears here soon after you leave. The door records visits only if its settings have ", h("code", {}, "visits_dir"), "."));
  };
}

function card(visit) {
  const choose = to => answer([visit], to), given = visit.answer;
  const resident = [given, visit.like].find(name => state.people.includes(name));
  const buttons = given
    ? [h("p.answered", {}, given === IGNORED ? "You ignored this" : ["You said: ", h("b", {}, h("bdi", {}, said(given)))]), button("Change…", () => correct(visit))]
    : visit.reason === "picture" ? [button("More…", () => correct(visit))]
    : [...nameButtons([visit.like], choose, 4),
       !state.people.length && visit.teaches && button("Name them…", () => answerWithName([visit]), ".likely", {"data-key": "n"}),
       button("Stranger", () => choose(STRANGERS), "", {"data-key": "s"}), button("Other…", () => correct(visit))];
  return takesKeys(h("article.panel.visit", {"data-visit": visit.id},
    h(".heading", {}, h("b", {}, clock(visit.time_s)), h("span.muted", {}, `${visit.door} door`), verdictTag(visit)),
    h(".pair", {},
      h("figure", {onclick: () => correct(visit)}, picture(`faces/visit/${visit.id}/0`, "The visitor"), h("figcaption", {}, "At the door")),
      resident ? h("figure", {}, portrait(resident), h("figcaption", {}, h("bdi", {}, resident)))
        : visit.crops > 1 && h("figure", {}, picture(`faces/visit/${visit.id}/1`, "The visitor"), h("figcaption", {}, "Another moment"))),
    h("p.why", {}, visit.why),
    h(".actions", {}, buttons),
  ), keyActions(choose, () => answerWithName([visit])));
}

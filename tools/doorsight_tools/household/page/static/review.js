// Visits that wait for an answer, in groups that look alike.

import {answer, answerWithName, faces, keyActions, nameButtons} from "./answering.js";
import {IGNORED, STRANGERS, button, clock, counted, day, empty, h, picture, portrait, reconcile, show} from "./dom.js";
import {focusCard, takesKeys} from "./keys.js";
import {get, state} from "./server.js";
import {say} from "./toast.js";
import {verdictTag} from "./timeline.js";

const STEP = 6, DOUBLE_TAP_MS = 350;
const unticked = new Set();

export function review(root, _, refresh) {
  // A group that has been shown never gains a visit, so no answer covers a face that arrived a moment before it.
  const groups = [], grouped = new Set(), sending = new Set();
  const help = h("p.muted.help"), cards = h(".groups"), nothing = h("div");
  const more = button("More groups", () => { count += STEP; draw(); }, ".more", {hidden: true});
  let waiting = new Map(), total = 0, count = STEP, answeredAt = -Infinity;
  root.append(help, cards, nothing, more);

  function draw() {
    const all = () => [...cards.children], place = all().indexOf(document.activeElement.closest(".card"));
    const left = groups.map((ids, number) => ({
      number, people: state.people, visits: ids.filter(id => waiting.has(id) && !sending.has(id)).map(id => waiting.get(id)),
    })).filter(group => group.visits.length);
    reconcile(cards, left.slice(0, count), group => group.number, card);
    if (document.activeElement === document.body) {
      if (place >= 0) focusCard(all()[place] ?? all().at(-1));
      else all()[0]?.focus({preventScroll: true});
    }
    more.hidden = left.length <= count;
    help.replaceChildren(...(left.length ? [`${counted(total, "visit")} to review${state.unnamed && state.unnamed < total ? `, first the ${state.unnamed.toLocaleString()} that got no name` : ""}. Say who each group is, and untick any face that does not belong.`,
      h("span.keys", {}, " ", h("kbd", {}, "J"), " and ", h("kbd", {}, "K"), " move between groups.")] : []));
    show(nothing, !left.length && {}, () => empty("Nothing to review", "New visits appear here by themselves. Your answers can be changed in the Timeline."));
  }

  function card({visits}) {
    const ticked = () => visits.filter(visit => !unticked.has(visit.id));
    const likely = [...new Set(visits.map(visit => visit.like))].filter(name => state.people.includes(name));
    const alone = visits.length === 1 && !likely.length && visits[0].crops > 1;
    const withTicked = work => ticked().length ? work(ticked()) : say("Tick at least one face first");
    const choose = to => withTicked(async chosen => {
      for (const visit of chosen) sending.add(visit.id);
      draw();
      if (await answer(chosen, to)) for (const visit of chosen) waiting.delete(visit.id);
      for (const visit of chosen) sending.delete(visit.id);
      draw();
    });
    // The next group moves under the finger, where the second half of a double tap would answer for it.
    const tapped = to => {
      if (performance.now() - answeredAt > DOUBLE_TAP_MS) choose(to);
      answeredAt = performance.now();
    };
    return takesKeys(h("section.panel.group", {},
      h(".members", {}, visits.map(member), alone && h("figure", {}, faces(visits[0])[1], h("figcaption", {}, "Another moment")), likely.slice(0, 2).map(name =>
        h("figure.known", {}, portrait(name), h("figcaption", {}, h("bdi", {}, name), ", to compare")))),
      h(".actions", {}, nameButtons(likely, tapped, 9),
        button(state.people.length ? "Other…" : "Name them…", () => withTicked(answerWithName), state.people.length ? "" : ".likely", {"data-key": "n"}),
        button("Stranger", () => tapped(STRANGERS), "", {"data-key": "s"}),
        button("Ignore", () => tapped(IGNORED), "", {"data-key": "d"})),
    ), keyActions(choose, () => withTicked(answerWithName)));
  }

  return async () => {
    const found = await get("groups");
    waiting = new Map(found.groups.flat().map(visit => [visit.id, visit]));
    total = found.waiting;
    for (const group of found.groups) {
      const fresh = group.map(visit => visit.id).filter(id => !grouped.has(id));
      for (const id of fresh) grouped.add(id);
      if (fresh.length) groups.push(fresh);
    }
    draw();
  };
}

function member(visit) {
  const onchange = event => unticked[event.target.checked ? "delete" : "add"](visit.id);
  return h("label.member", {"data-visit": visit.id, title: visit.why},
    picture(`faces/visit/${visit.id}/0`, "The visitor"),
    h("input", {type: "checkbox", checked: !unticked.has(visit.id), onchange}),
    h("span.muted", {}, `${day(visit.time_s)} ${clock(visit.time_s)}`), verdictTag(visit));
}

const STRANGERS = "_strangers";
const GROUPS_A_PAGE = 10, MOST_NAME_BUTTONS = 9, NEAREST_BUTTONS = 3, TOAST_MS = 5000, LOOK_MS = 500;

const byId = id => document.getElementById(id);
const dates = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

let state, current = 0, shown = GROUPS_A_PAGE, busy = false, toastTimer;
const unticked = new Set();

/** Children that are strings become text, so that no name is ever read as markup. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

async function ask(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Error("The review has stopped; run doorsight review again.");
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** One thing at a time, with any fault shown. */
async function act(work) {
  if (busy) return;
  busy = true;
  try {
    await work();
  } catch (error) {
    toast(error.message, true);
  } finally {
    busy = false;
  }
}

function toast(text, failed = false) {
  clearTimeout(toastTimer);
  Object.assign(byId("toast"), { textContent: text, className: failed ? "failed" : "" });
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), failed ? 3 * TOAST_MS : TOAST_MS);
}

async function refresh() {
  const before = state;
  state = await ask(`state?groups=${shown}`);
  byId("count").textContent = `${counted(state.waiting, "visit")} in ${counted(state.group_count, "group")}`;
  byId("undo").disabled = !state.can_undo;
  byId("rebuild").title = `Write ${state.gallery}`;
  byId("empty").hidden = state.waiting > 0;
  byId("help").hidden = state.waiting === 0;
  byId("more").hidden = state.groups.length === state.group_count;
  byId("problems").replaceChildren(...state.problems.map(warning));
  byId("people").replaceChildren(...state.people.map(value => make("option", { value })));
  // Cards that have not changed are kept, or their pictures would be fetched again.
  const key = (group, { people }) => JSON.stringify([group, people]);
  const kept = new Map(before?.groups.map((group, index) => [key(group, before), byId("groups").children[index]]));
  byId("groups").replaceChildren(...state.groups.map(group => kept.get(key(group, state)) ?? groupCard(group)));
  select(current);
}

function select(index, scroll = false) {
  const cards = [...byId("groups").children];
  current = Math.max(0, Math.min(index, cards.length - 1));
  cards.forEach((card, at) => card.classList.toggle("current", at === current));
  if (scroll) cards[current]?.scrollIntoView({ block: fits(cards[current]) ? "nearest" : "start" });
}

const fits = card => card.offsetHeight < innerHeight - 100;
const warning = text => make("p", { className: "warning" }, text);
const verdictOf = visit => visit.name ?? [visit.verdict, visit.reason?.replace("_", " ")].filter(Boolean).join(": ");

function groupCard(group) {
  const nearest = nearestPeople(group);
  const named = group.visits.find(visit => visit.name)?.name;
  const strangers = group.visits.every(visit => visit.verdict === "stranger");
  const title = !group.learnable ? "Too poor to learn from"
    : named ? `Is this ${named}?` : strangers ? "Called a stranger" : "Who is this?";
  const button = (label, key, onclick, className = "") => {
    const made = make("button", { onclick, className }, label);
    made.dataset.key = key;
    return made;
  };
  // In a small household each person keeps one key.
  const offered = state.people.length <= MOST_NAME_BUTTONS ? state.people : nearest.slice(0, NEAREST_BUTTONS);
  const names = offered.map((name, index) =>
    button(name, index + 1, () => decide(group, name), name === named ? "likely" : ""));
  const someoneElse = button("Someone else…", "n", () => askName(group));
  const stranger = button("Not this person: a stranger", "s", () => decide(group, STRANGERS));
  stranger.title = "Never give this face a name";
  const discard = button("Discard", "d", () => decide(group, null));
  const rows = group.learnable ? [[...names, someoneElse], [stranger, discard]] : [[discard]];
  const card = make("section", { className: "panel group" },
    make("div", { className: "heading" },
      make("h2", {}, title), make("span", { className: "muted" }, counted(group.visits.length, "visit"))),
    make("div", { className: "visits" }, ...group.visits.map(visitTile)),
    make("div", { className: "answers" }, ...rows.map(row => make("div", { className: "actions" }, ...row))));
  card.addEventListener("click", () => select([...byId("groups").children].indexOf(card)), true);
  return card;
}

function nearestPeople(group) {
  const totals = new Map();
  for (const { name, score } of group.visits.flatMap(visit => visit.nearest)) {
    totals.set(name, (totals.get(name) ?? 0) + score);
  }
  return state.people.filter(name => totals.has(name)).sort((a, b) => totals.get(b) - totals.get(a));
}

function visitTile(visit) {
  const tick = make("input", { type: "checkbox", checked: !unticked.has(visit.id) });
  tick.onchange = () => tick.checked ? unticked.delete(visit.id) : unticked.add(visit.id);
  const frames = visit.crops.map(({ label, quality }, number) =>
    make("span", { className: "frame", title: `Quality ${quality.toFixed(2)}` },
      make("img", { src: `crops/${visit.id}/${number}`, alt: "", loading: "lazy" }),
      make("span", { className: label ? "" : "muted" }, label === STRANGERS ? "never name" : label ?? "no label")));
  const nearest = visit.nearest.flatMap(({ name, score }, index) =>
    [index ? " · " : "Nearest: ", make("bdi", {}, name), ` ${score.toFixed(1)}`]);
  return make("label", { className: "visit" },
    make("span", { className: "heading" }, tick, `${dates.format(Date.parse(visit.time) || 0)} · ${visit.door}`,
      make("span", { className: `tag ${visit.verdict}` }, verdictOf(visit))),
    make("span", { className: "frames" }, ...frames),
    make("span", { className: "nearest muted", title: "Standard deviations above a stranger's score" }, ...nearest));
}

function describe({ visits, name }) {
  const outcome = name === null ? "discarded" : name === STRANGERS ? "never to be named" : `added to ${name}`;
  return `${counted(visits.length, "visit")} ${outcome}`;
}

const decide = (group, name) => act(async () => {
  if (byId("groups").ariaBusy) return;
  const visits = group.visits.map(visit => visit.id).filter(id => !unticked.has(id));
  if (!visits.length) throw new Error("Tick at least one visit.");
  const decision = await ask("decide", { visits, name });
  for (const visit of group.visits) unticked.delete(visit.id);
  await refresh();
  select(current, true);
  toast(describe(decision));
  // The second half of a double click would answer for the group that has just moved under the pointer.
  byId("groups").ariaBusy = "true";
  setTimeout(() => { byId("groups").ariaBusy = null; }, LOOK_MS);
});

function askName(group) {
  byId("name").value = "";
  byId("name").form.onsubmit = () => { decide(group, byId("name").value); };
  byId("naming").showModal();
}

function showOutcome({ people, warnings, tallies, visits }) {
  const row = (cell, values) => make("tr", {}, ...values.map(value => make(cell, {}, String(value))));
  const rejudged = visit => {
    const look = visit.now === visit.said ? "recognized" : visit.now ? "stranger" : "unsure";
    return make("div", {}, make("img", { src: `crops/${visit.id}/0`, alt: "", loading: "lazy" }),
      make("div", {}, make("p", {}, `You said ${visit.said ?? "a stranger"}`),
        make("p", { className: "muted" }, `was ${visit.name ?? "not named"}`),
        make("span", { className: `tag ${look}` }, `now ${visit.now ?? "not named"}`)));
  };
  const details = !tallies.length ? [make("p", { className: "muted" }, "No visit has been named yet.")] : [
    make("table", {}, row("th", ["You said", "Visits", "Right before", "Right after", "Misnamed after"]),
      ...tallies.map(each => row("td", [each.name ?? "A stranger", each.visits, each.before, each.now, each.wrong]))),
    make("p", { className: "muted" }, "The gallery has learnt from these very visits, so new ones will do less well."),
    make("div", { className: "rejudged" }, ...visits.map(rejudged)),
  ];
  byId("outcome").replaceChildren(
    make("p", {}, "Wrote ", make("code", {}, state.gallery), ` with ${counted(people, "person", "people")}. `,
      "Send it to the door with ", make("code", {}, "doorsight push"), "."),
    ...warnings.map(warning), ...details);
  byId("result").showModal();
}

byId("cancel").onclick = () => byId("naming").close();

byId("undo").onclick = () => act(async () => {
  const decision = await ask("undo", {});
  await refresh();
  const restored = state.groups.findIndex(group => group.visits.some(visit => decision.visits.includes(visit.id)));
  select(restored < 0 ? current : restored, true);
  toast(`Undone: ${describe(decision)}`);
});

byId("rebuild").onclick = () => act(async () => {
  Object.assign(byId("rebuild"), { disabled: true, textContent: "Rebuilding…" });
  try {
    showOutcome(await ask("rebuild", {}));
  } finally {
    Object.assign(byId("rebuild"), { disabled: false, textContent: "Rebuild" });
  }
});

const showMore = () => act(() => {
  shown += GROUPS_A_PAGE;
  return refresh();
});
byId("more").onclick = showMore;

addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase();
  if (key === "j" && current === state.groups.length - 1 && !byId("more").hidden) showMore();
  if (key === "j" || key === "k") return select(current + (key === "j" ? 1 : -1), true);
  const button = [...document.querySelectorAll(".bar button, .current button")].find(each => each.dataset.key === key);
  if (!button || event.repeat) return;
  event.preventDefault();
  // A key never answers for a group that has been scrolled out of sight.
  const card = button.closest(".group"), faces = card?.querySelector(".visits").getBoundingClientRect();
  const seen = faces && Math.min(faces.bottom, innerHeight) - Math.max(faces.top, 0);
  if (card && seen < 0.75 * Math.min(faces.height, innerHeight - 150)) return select(current, true);
  button.click();
});

act(refresh);

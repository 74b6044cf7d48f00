// Shows the tab that the address names, and keeps it in step with the server.

import {h, reconcile, retryPictures, sentence} from "./dom.js";
import {doors} from "./doors.js";
import {people} from "./people.js";
import {person} from "./person.js";
import {drawRebuild, isWatching} from "./rebuild.js";
import {review} from "./review.js";
import {events, get, post, state} from "./server.js";
import {timeline} from "./timeline.js";

const TABS = {timeline, review, people, person, doors}, POLL_MS = 2000, QUICK_POLL_MS = 500;
const byId = id => document.getElementById(id);
let update, shownVersion, timer, running = false, again = false;

function route() {
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s), name = Object.hasOwn(TABS, asked) ? asked : "timeline";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name === "person" ? "people" : name}` ? "page" : null;
  const root = h("div");
  byId("tab").replaceChildren(root);
  document.activeElement.blur();
  scrollTo(0, 0);
  update = TABS[name](root, new URLSearchParams(query), redraw);
  redraw();
}

function redraw() {
  shownVersion = null;
  poll();
}

async function poll() {
  again = running;
  if (running) return;
  running = true;
  clearTimeout(timer);
  let problems;
  try {
    Object.assign(state, await get("state"));
    problems = state.problems;
    byId("unnamed").textContent = state.unnamed > 99 ? "99+" : state.unnamed || "";
    byId("disputes").textContent = state.disputes || "";
    byId("logout").hidden = !state.token;
    await drawRebuild();
    if (state.version !== shownVersion || update.always) {
      shownVersion = state.version;
      retryPictures();
      await update();
    }
  } catch (error) {
    shownVersion = null;
    problems = [error.message];
  }
  reconcile(byId("notices"), [...new Set(problems)], text => text, text => h("p.warning", {}, sentence(text)));
  running = false;
  if (again) poll();
  else if (!document.hidden) timer = setTimeout(poll, isWatching() ? QUICK_POLL_MS : POLL_MS);
}

byId("logout").onclick = () => post("logout").finally(() => location.reload());
events.addEventListener("changed", redraw);
document.addEventListener("visibilitychange", poll);
addEventListener("hashchange", route);
route();

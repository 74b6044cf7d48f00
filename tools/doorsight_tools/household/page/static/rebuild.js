// Rebuild: how the gallery stands, what speaks against a new one, and whether each door took it.

import {dialog} from "./dialogs.js";
import {button, counted, h, list, sentence, show} from "./dom.js";
import {galleryState} from "./doors.js";
import {get, post, state} from "./server.js";
import {complain} from "./toast.js";

const trigger = document.getElementById("rebuild"), standing = document.getElementById("standing");
const BUSY = {building: "Building the gallery…", delivering: "Sending it to the doors…"};
const HOSTS = {  // the worst first
  unreachable: "A door cannot be reached", stopped: "A door is not running", different: "A door has a different gallery", asking: "Asking the doors…",
};
let open;

export const isWatching = () => Boolean(open) || state.update?.stage in BUSY;

export async function drawRebuild() {
  const {update, gallery, hosts} = state, due = gallery !== "current" || hosts.includes("different") || update.faults.length > 0;
  const worst = Object.keys(HOSTS).find(each => hosts.includes(each));
  trigger.className = due && !(update.stage in BUSY) ? "primary" : "";
  standing.textContent = update.stage in BUSY ? "Rebuilding…" : gallery === "absent" ? "No gallery yet"
    : gallery === "stale" ? "Gallery out of date" : HOSTS[worst] ?? (due ? "The last Rebuild failed" : "Gallery up to date");
  if (!open || update.number < open.number) return;
  const {content, close} = open, sites = update.stage === "done" ? (await get("doors")).sites : [];
  const doors = sites.flatMap(site => site.doors.map(door => ({name: site.name ? `${door.door} on ${site.name}` : door.door, state: galleryState(door)})));
  if (update.stage === "none") close();
  else show(content, {...update, doors}, outcome);
}

trigger.onclick = async () => {
  const content = h("div", {role: "status"});
  show(content, {stage: "building"}, outcome);
  const closed = dialog("Rebuild", close => { open = {content, close, number: Infinity}; return content; });
  const mine = open;
  post("update").then(({number}) => { mine.number = number; }, error => { mine.close(); complain(error); });
  await closed;
  if (open === mine) open = null;
};

function outcome(update) {
  if (update.stage in BUSY) return h(".stack", {}, h("p", {}, BUSY[update.stage]), h("progress"), h("p.muted", {}, "You can close this and go on answering."));
  const settle = accept => post("update/settle", {number: update.number, accept}).catch(complain);
  const notes = (title, lines) => lines.length > 0 && [h("h3", {}, title), list(lines)];
  const changed = update.tallies.filter(tally => tally.named !== tally.named_before);
  return h(".stack", {},
    update.stage === "asking" && [
      h("p", {}, h("b", {}, "The new gallery would be worse in places. "), "The doors still use the old one."),
      update.objections.map(text => h("p.warning", {}, sentence(text)))],
    update.stage === "done" && h("p", {}, h("b", {}, update.people ? `The gallery now knows ${counted(update.people, "person")}.` : "The gallery knows nobody yet, and the doors can start recording visits.")),
    update.faults.map(text => h("p.warning", {}, sentence(text))),
    update.doors.map(({name, state: [tone, text]}) => h(".heading", {}, h("span", {}, name), h(`span.tag.${tone}`, {}, text))),
    update.stage === "done" && !update.doors.length && !update.faults.length && h("p.muted", {}, "No running door has reported yet. One that starts will read it."),
    notes("Named on their pictures and recent visits", changed.map(tally => `${tally.name}: ${tally.named} of ${tally.tried}, and ${tally.named_before} before`)),
    notes("Worth a look", update.warnings), notes("Left out", update.left_out),
    h(".actions", {}, update.stage === "asking"
      ? [button("Keep the old one", () => settle(false), ".primary"), button("Use it anyway", () => settle(true))]
      : button("Close", () => open.close(), ".primary")));
}

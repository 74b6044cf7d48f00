// Each door's health, and which gallery it has.

import {aim} from "./aiming.js";
import {button, empty, h, reconcile, sentence, show} from "./dom.js";
import {get} from "./server.js";

const MISSED = {
  too_small: "too small", too_dark: "too dark", turned_away: "turned away", blurred: "blurred", covered: "partly hidden",
  picture: "in a picture", ambiguous: "too close to call", flicker: "gone too soon", crowd: "in too large a crowd",
};

export const galleryState = door => door.current ? ["recognized", "Has the latest gallery"]
  : door.error ? ["stranger", `Refused the latest gallery: ${door.error}`]
  : door.elsewhere ? ["unsure", `Reads another gallery, ${door.gallery}`]
  : ["unsure", "Has a different gallery"];

export function doors(root) {
  const faults = h("div"), cards = h("div"), nothing = h("div"), parts = new Map();
  root.append(faults, cards, nothing);

  function card({site, door, cameras, live}) {
    const status = h("div");
    parts.set(`${site}/${door}`, status);
    const views = Array.from({length: live ? cameras.length : 0}, (_, camera) => {
      const place = h("div"), label = cameras.length > 1 ? `Live view of camera ${camera}` : "Live view";
      const closed = () => place.replaceChildren(button(label, () => aim(place, {site, door, camera}, cameras[camera], cameras.length > 1, closed), ".primary"));
      closed();
      return place;
    });
    return h("section.panel.door.stack", {}, status, views,
      !live && h("p.muted", {}, "To aim the camera from here, put ", h("code", {}, "live_view = true"), " in this door’s settings, and restart it."));
  }

  const update = async () => {
    const {sites} = await get("doors");
    const all = sites.flatMap(site => site.doors.map(door => ({...door, site: site.name})));
    const notes = sites.filter(site => !site.doors.length).map(site => site.asking ? `Asking ${site.name}…`
      : site.fault || `No door is running on ${site.name}. One that has no gallery yet starts soon after Rebuild`);
    reconcile(faults, notes, text => text, text => h("p.warning", {}, text.endsWith("…") ? text : sentence(text)));
    const fixed = all.map(({site, door, cameras, live_view}) => ({site, door, live: live_view, cameras: cameras.map(camera => camera.region)}));
    reconcile(cards, fixed, ({site, door}) => `${site}/${door}`, card);
    for (const door of all) show(parts.get(`${door.site}/${door.door}`), door, status);
    show(nothing, !sites.length && {}, () => empty("No door is running here", "For a door on a Pi, start this page with ", h("code", {}, "--host door.local"), "."));
  };
  return Object.assign(update, {always: true});
}

function status(door) {
  const {health} = door, [tone, text] = galleryState(door);
  const figures = health ? [
    ["Frames a second", health.fps], ["Processor", `${Math.round(health.cpu_percent)}%`],
    ["Temperature", health.temperature_c && `${Math.round(health.temperature_c)} °C`], ["Running for", duration(health.uptime_s)],
    ["Events not yet sent", health.events_waiting || null],
  ].filter(([, value]) => value != null) : [];
  const missed = Object.entries(MISSED).filter(([reason]) => health?.faces_dropped[reason]).map(([reason, words]) => `${health.faces_dropped[reason]} ${words}`);
  const inView = door.present.map(each => each.name ?? (each.verdict === "stranger" ? "a stranger" : "somebody"));
  const faults = new Set([...door.cameras.map(camera => camera.fault), health?.warning].filter(Boolean));
  return h(".stack", {},
    h(".heading", {}, h("h2", {}, door.door, door.site && h("span.muted", {}, ` on ${door.site}`)),
      h(`span.tag.${door.online ? "recognized" : "stranger"}`, {}, door.online ? "Watching" : "Offline"), h(`span.tag.${tone}`, {}, text)),
    [...faults].map(fault => h("p.warning", {}, sentence(fault))),
    h("dl", {}, [...figures, ...(door.live_view ? [["Seen just now", inView.join(", ") || "nobody"]] : [])]
      .map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, String(value))))),
    missed.length > 0 && h("p.muted.small", {}, `Faces that got no name since it started: ${missed.join(", ")}.`));
}

const duration = s => s < 120 ? `${s} s` : s < 7200 ? `${Math.round(s / 60)} min` : s < 172800 ? `${Math.round(s / 3600)} hours` : `${Math.round(s / 86400)} days`;

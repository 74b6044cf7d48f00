// A camera's live picture, with advice, and a region to drag.

import {button, h, sentence, show} from "./dom.js";
import {get} from "./server.js";
import {say} from "./toast.js";

const FRAME_PAUSE_MS = 200, ADVICE_PAUSE_MS = 1500, FAULT_PAUSE_MS = 2000, SMALLEST = 0.06, NUDGE = 0.01;
const CORNERS = {"Top left": [0, 1], "Top right": [2, 1], "Bottom left": [0, 3], "Bottom right": [2, 3]};
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

const place = (element, [left, top, right, bottom]) => Object.assign(element.style,
  {left: `${100 * left}%`, top: `${100 * top}%`, width: `${100 * (right - left)}%`, height: `${100 * (bottom - top)}%`});

export function aim(root, camera, inUse, oneOfSeveral, close) {
  const region = [...inUse], image = h("img", {alt: "The camera’s picture", draggable: false});
  const boxes = h("div"), shade = h(".shade"), outline = h(".region"), advice = h("div", {role: "status"}), fault = h("div"), setting = h("div");
  const view = h(".view", {}, h(".clip", {}, image, boxes, shade), outline);
  const key = () => `region = [${region.map(share => share.toFixed(2)).join(", ")}]`;
  // The daemon does not tell a camera's source, which may hold a password.
  const line = () => oneOfSeveral ? `{source = "…", ${key()}}` : key();
  const where = oneOfSeveral
    ? `write camera ${camera.camera}’s own entry in the door’s source list like this (the first is camera 0). Put its source in place of the dots, keep its other keys`
    : "put this line in the door’s settings";
  let advisedAt = 0;

  function draw() {
    for (const element of [outline, shade]) place(element, region);
    const changed = region.some((share, side) => Math.abs(share - inUse[side]) >= NUDGE / 2);
    show(setting, {changed, line: line()}, () => changed
      ? h(".stack", {}, h("p", {}, `To watch only this part, ${where}, and restart the daemon:`),
          h(".actions", {}, h("code.setting", {}, line()), button("Copy", () => navigator.clipboard.writeText(line()).then(() => say("Copied")))))
      : h("p.muted", {}, "Drag a corner to leave out the street or the neighbours. Nothing that you see here is stored."));
  }

  function move(sides, shares) {
    sides.forEach((side, axis) => {
      const [least, most] = side < 2 ? [0, region[side + 2] - SMALLEST] : [region[side - 2] + SMALLEST, 1];
      region[side] = Math.round(100 * Math.min(Math.max(shares[axis], least), most)) / 100;
    });
    draw();
  }

  for (const [name, sides] of Object.entries(CORNERS)) {
    const handle = h("button.handle", {type: "button", "aria-label": `${name} corner of the region`});
    Object.assign(handle.style, {left: sides[0] ? "100%" : 0, top: sides[1] > 1 ? "100%" : 0});
    handle.onpointerdown = event => handle.setPointerCapture(event.pointerId);
    handle.onpointermove = event => {
      const {left, top, width, height} = image.getBoundingClientRect();
      if (handle.hasPointerCapture(event.pointerId)) move(sides, [(event.clientX - left) / width, (event.clientY - top) / height]);
    };
    handle.onkeydown = event => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      move(sides, sides.map((side, axis) => region[side] + NUDGE * ARROWS[event.key][axis]));
    };
    outline.append(handle);
  }

  async function nextFrame() {
    const found = await get("view", {...camera, region: JSON.stringify(region)}), [width, height] = found.size;
    image.src = `data:image/jpeg;base64,${found.jpeg}`;
    boxes.replaceChildren(...found.faces.map(([x, y, across, down]) => {
      const box = h(".box");
      place(box, [x / width, y / height, (x + across) / width, (y + down) / height]);
      return box;
    }));
    if (Date.now() - advisedAt < ADVICE_PAUSE_MS) return;  // long enough to read
    advisedAt = Date.now();
    show(advice, found.advice, lines => h(".stack", {}, lines.length
      ? lines.map(text => h("p.warning", {}, sentence(text)))
      : h("p.good", {}, "Well aimed: the face is large enough, and well lit.")));
  }

  async function watch() {
    while (view.isConnected) {
      const failure = document.hidden ? null : await nextFrame().then(() => null, error => error.message);
      show(fault, failure, text => h("p.warning", {}, sentence(text)));
      await new Promise(resolve => setTimeout(resolve, failure ? FAULT_PAUSE_MS : FRAME_PAUSE_MS));
    }
  }

  root.replaceChildren(h(".aiming", {}, view, h(".stack", {}, fault, advice, setting, h("div", {}, button("Close the live view", close)))));
  draw();
  watch();
}

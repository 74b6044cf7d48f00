// Says what became of an action, and keeps this tab's own steps for Undo.

import {button, h, sentence} from "./dom.js";

const element = document.getElementById("toast"), SHOWN_MS = 8000;
const steps = [];
let timer;

export function say(text, {failed = false, undoable = false} = {}) {
  element.className = failed ? "failed" : "";
  element.replaceChildren(h("span", {}, text), ...(undoable ? [button("Undo", undo, "", {"data-key": "u"})] : []));
  clearTimeout(timer);
  timer = setTimeout(hush, failed ? 2 * SHOWN_MS : SHOWN_MS);
}

export const hush = () => element.replaceChildren();
export const complain = error => say(sentence(error.message), {failed: true});

// `work` gives {text, revert}. It is on the stack at once, so that a quick Undo takes back this step and no earlier one.
export function act(work) {
  const step = work.then(done => {
    if (done) say(done.text, {undoable: Boolean(done.revert)});
    return done;
  }, complain);
  steps.push(step);
  return step;
}

export async function undo() {
  while (steps.length) {
    const done = await steps.pop();
    if (done?.revert) return done.revert().then(() => say(`Undone: ${done.text}`), complain);
  }
  say("There is nothing to undo");
}

export const clearSteps = () => steps.splice(0);

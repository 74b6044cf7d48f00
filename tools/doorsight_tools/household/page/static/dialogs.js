// Dialogs, as promises of what was chosen. Cancelling gives undefined.

import {button, h, portrait, sentence} from "./dom.js";
import {state} from "./server.js";

const MOST_WITH_FACES = 24;

export function dialog(title, draw) {
  return new Promise(resolve => {
    const close = value => { element.close(); element.remove(); resolve(value); };
    const element = h("dialog", {"aria-label": title, onclose: () => close()});
    element.onclick = event => { if (event.target === element) close(); };
    const heading = h(".heading", {}, h("h2", {tabIndex: -1}, title), button("✕", () => close(), ".quiet", {"aria-label": "Close"}));
    element.append(h(".stack", {}, heading, draw(close)));
    document.body.append(element);
    element.showModal();
    (element.querySelector("[autofocus]") ?? heading.firstChild).focus();
  });
}

export const confirm = (title, content, label, spec = ".primary") => dialog(title, close => [
  ...content,
  h(".actions", {}, button(label, () => close(true), spec), button("Cancel", () => close())),
]);

// `save` is tried with the name, and the dialog stays open, with the reason, until it succeeds.
export const askName = (title, hint, save, value = "") => dialog(title, close => {
  const input = h("input", {value, required: true, autofocus: true, autocomplete: "off", autocapitalize: "words", dir: "auto"});
  input.setAttribute("list", "known");
  const known = h("datalist", {id: "known"}, state.people.map(name => h("option", {value: name})));
  const problem = h(".stack", {role: "alert"});
  async function submit(name, distinct) {
    try {
      close(await save(name, distinct));
    } catch (error) {
      problem.replaceChildren(...(error.similar
        ? [h("p.warning", {}, `There is already a ${error.similar}. Is this the same person?`), h(".actions", {},
            button(`Yes, ${error.similar}`, () => submit(error.similar)), button(`No, add ${name}`, () => submit(name, true)))]
        : [h("p.warning", {}, sentence(error.message))]));
    }
  }
  return h("form.stack", {onsubmit: event => { event.preventDefault(); submit(input.value); }},
    h("p.muted", {}, hint), h("label.field", {}, "Name", input, known), problem,
    h(".actions", {}, h("button.primary", {}, "Save"), button("Cancel", () => close())));
});

export function peopleGrid(choose, except) {
  const names = state.people.filter(name => name !== except);
  return h(".choices", {}, names.map(name =>
    h("button", {type: "button", onclick: () => choose(name)}, names.length <= MOST_WITH_FACES && h("span", {"aria-hidden": true}, portrait(name)), h("bdi", {}, name))));
}

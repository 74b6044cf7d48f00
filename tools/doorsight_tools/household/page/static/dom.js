// Builds elements. Text is only ever set as text.

export const STRANGERS = "_strangers", IGNORED = ".ignored";

export function h(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (key.includes("-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...children.flat(3).filter(Boolean));
  return element;
}

export const button = (label, onclick, spec = "", more = {}) => h(`button${spec}`, {type: "button", onclick, ...more}, label);

const drawn = new WeakMap();

// Makes `parent` show `items`. An item that has not changed keeps its element, with its pictures and its focus.
export function reconcile(parent, items, keyOf, draw) {
  const before = drawn.get(parent) ?? new Map(), after = new Map();
  let refocus;
  for (const item of items) {
    const key = keyOf(item), look = JSON.stringify(item), old = before.get(key);
    const entry = old?.look === look ? old : {look, element: draw(item)};
    if (old && entry !== old && old.element.contains(document.activeElement)) refocus = entry.element;
    after.set(key, entry);
  }
  for (const [key, entry] of before) if (after.get(key) !== entry) entry.element.remove();
  let next = parent.firstElementChild;
  for (const {element} of after.values()) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  drawn.set(parent, after);
  refocus?.focus({preventScroll: true});
}

export const show = (parent, item, draw) => reconcile(parent, item ? [item] : [], () => "", draw);

export function picture(path, alt = "", query) {
  const image = h("img.face", {alt, loading: "lazy", src: query ? `${path}?${new URLSearchParams(query)}` : path});
  image.onerror = () => { image.onerror = null; image.src = "static/nobody.svg"; image.dataset.failed = image.dataset.source; };
  image.dataset.source = image.getAttribute("src");
  return image;
}

// A person's face is not ready until their folder has been read.
export function retryPictures() {
  for (const image of document.querySelectorAll("img[data-failed]")) image.replaceWith(picture(image.dataset.failed, image.alt));
}

export const portrait = name => picture("faces/person", name, {name});
export const counted = (count, noun) => `${count.toLocaleString()} ${count === 1 ? noun : noun === "person" ? "people" : `${noun}s`}`;
export const sentence = text => text.replace(/^[a-z](?=[a-z]* )/, letter => letter.toUpperCase()).replace(/[^.?]$/, "$&.").replaceAll("`", "");
export const clock = time_s => new Date(time_s * 1000).toLocaleTimeString([], {hour: "numeric", minute: "2-digit"});

export function day(time_s) {
  const date = new Date(time_s * 1000), today = new Date(), yesterday = new Date(Date.now() - 864e5);
  if (date.toDateString() === today.toDateString()) return "Today";
  if (date.toDateString() === yesterday.toDateString()) return "Yesterday";
  const year = date.getFullYear() === today.getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString([], {weekday: "short", day: "numeric", month: "short", year});
}

export const empty = (title, ...text) => h("section.panel.empty", {}, h("h2", {}, title), h("p.muted", {}, ...text));
export const list = lines => h("ul", {}, lines.map(line => h("li", {}, sentence(line))));

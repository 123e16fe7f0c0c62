// Elements are built from nodes and strings, never from markup, so outside text stays text.

const ICONS = {
  chat: "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-8l-4 4v-4H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2Z",
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 9h11v11H9ZM5 15H4V4h11v1",
  done: "m5 12 5 5 9-10",
  down: "M7 14V4H3v10Zl4 7c2 0 3-1 3-3l-1-4h6c1 0 2-1 2-2l-2-7-2-1H7",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M20 14.5A8 8 0 0 1 9.5 4 8 8 0 1 0 20 14.5Z",
  send: "M12 19V5m-6 6 6-6 6 6",
  stop: "M7 7h10v10H7Z",
  up: "M7 10v10H3V10Zl4-7c2 0 3 1 3 3l-1 4h6c1 0 2 1 2 2l-2 7-2 1H7",
};

/** `el("a.card", {href}, "text", child)`. Children that are null or false are left out. */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Give `parent` these children. Those that it has are not moved, and so keep focus and scroll. */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => parent.children[i] === child || parent.insertBefore(child, parent.children[i]));
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", ICONS[name]);
  return fill(Object.assign(svg, { ariaHidden: "true" }), path);
}

export const iconButton = (name, label, properties = {}, classes = "") =>
  el(`button.icon${classes}`, { type: "button", ariaLabel: label, title: label, ...properties }, icon(name));

/** A button that ignores the second half of a double click, which may have been meant for another. */
export const button = (classes, label, act) =>
  el(`button${classes}`, { type: "button", onclick: ({ detail }) => void (detail < 2 && act()) }, label);

/** Browsers give the clipboard only to pages on HTTPS or this machine. */
export function copyButton(label, text) {
  async function onclick() {
    await navigator.clipboard.writeText(text);
    fill(copy, icon("done"));
    setTimeout(() => fill(copy, icon("copy")), 1500);
  }
  const copy = iconButton("copy", label, { onclick, hidden: !navigator.clipboard }, ".copy");
  return copy;
}

/** Whether the key belongs to an input method. Safari ends the composition before the event. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export const hasFocus = (element) => element.contains(element.getRootNode().activeElement ?? null);

/** The address, if it is one of the web's. */
export function webAddress(text) {
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : null;
}

/** A link to a web address; for any other address, only its content. */
export function link(classes, address, ...children) {
  const href = webAddress(address)?.href;
  return href
    ? el(`a${classes}`, { href, target: "_blank", rel: "noopener noreferrer" }, ...children)
    : el(`span${classes}`, {}, ...children);
}

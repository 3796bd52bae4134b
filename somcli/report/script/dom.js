// Making and moving between elements. Users' text only ever becomes text nodes.

import { update } from "./state.js";

/** @returns {any} */
export const byId = (id) => document.getElementById(id);

/** @returns {any[]} */
export const all = (selector) => [...document.querySelectorAll(selector)];

/** Make an element, whose `tag` may have a class: "p.quiet". Null or false children are skipped. */
export function element(tag, properties = {}, ...children) {
  const [name, className] = tag.split(".");
  const made = Object.assign(document.createElement(name), className && { className }, properties);
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter((child) => child !== null && child !== false));
  return parent;
}

export const quiet = (...text) => element("p.quiet", {}, ...text);
export const link = (text, onclick) => element("button.link", { onclick }, text);
export const isolated = (text) => element("bdi", {}, text);
export const swatch = (color) => element("span.swatch", { style: `background: ${color}` });

/** Scroll to `frame`, and give `target` the keyboard's focus. Back returns from there. */
export function goTo(target, frame = target) {
  update({ jump: { id: frame.id } });
  frame.scrollIntoView();
  target.focus({ preventScroll: true });
}

export const goToMap = () => goTo(byId("map"), byId("stage"));

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Copy `text`, and say in `status` how that went. */
export async function copy(text, status, done) {
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = done;
  } catch {
    status.textContent = "The browser did not allow copying.";
  }
}

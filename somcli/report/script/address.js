// The address keeps the view, so that Back, reload and a shared link work.

import { hits, rows, superclasses, units } from "./data.js";
import { byId } from "./dom.js";
import { fingerprint } from "./format.js";
import { filters } from "./listing.js";
import { superclassNumbers } from "./names.js";
import { isValid } from "./selection.js";
import { follow, KEPT, state, update } from "./state.js";

const TEXTS = ["layer", "query", "sort", "planeOrder"];

/** Return what tells a superclass from any other, even one that gets its number in a regrouping. */
function identityOf(n) {
  const own = units.filter((unit) => superclasses.ofUnits[unit] === Number(n));
  return fingerprint(own.flatMap((unit) => [unit, hits[unit]]));
}

function writtenKeys({ kind, keys }) {
  // Units are joined, as a lasso may hold thousands.
  if (kind === "units") return [keys.join(".")];
  return kind === "superclass" ? keys.map(identityOf) : keys;
}

function readKeys(kind, keys) {
  if (kind === "units") return [...new Set(keys[0]?.split("."))];
  if (kind !== "superclass") return keys;
  return superclassNumbers.filter((n) => keys.includes(identityOf(n))).map(String);
}

function written() {
  const { selection, row, borders, names } = state;
  return new URLSearchParams([
    ...TEXTS.filter((key) => state[key]).map((key) => [key, state[key]]),
    ...(selection ? [["select", selection.kind]] : []),
    ...(selection ? writtenKeys(selection) : []).map((key) => ["key", key]),
    ...state.paths.map((name) => ["path", name]),
    ...state.filters.map((key) => ["only", key]),
    ...(row === null ? [] : [["row", row]]),
    ...(borders ? [] : [["borders", "off"]]),
    ...Object.entries(names).map(([n, name]) => [`name-${identityOf(n)}`, name]),
  ]).toString();
}

/** Read the view from the address, dropping what does not fit: it may come from another run. */
function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const kind = given.get("select");
  const selection = { kind, keys: readKeys(kind, given.getAll("key")) };
  const row = /^\d+$/.test(given.get("row")) ? Number(given.get("row")) : Infinity;
  const names = superclassNumbers.map((n) => [n, given.get(`name-${identityOf(n)}`)]);
  return {
    ...Object.fromEntries(TEXTS.map((key) => [key, given.get(key) ?? ""])),
    selection: isValid(selection) ? selection : null,
    filters: given.getAll("only").filter((key) => filters.has(key)),
    paths: given.getAll("path"),
    row: row < rows.ids.length ? row : null,
    borders: given.get("borders") !== "off",
    names: Object.fromEntries(names.filter(([, name]) => name !== null)),
  };
}

let current = null;
let lastJump = null;
let isNewStep = false;
let hasStepped = false;

/** Record a step, or amend the last. The view that the page opened with is never amended. */
function record(hash, isStep) {
  const pushes = !hasStepped && (isStep || !history.state?.isStep);
  try {
    history[pushes ? "pushState" : "replaceState"]({ isStep: true }, "", `#${hash}`);
  } catch {
    // A browser may refuse in a sandboxed frame, or after many changes in a row.
  }
  // One click may both select and jump, and one Back undoes both.
  hasStepped = true;
  queueMicrotask(() => (hasStepped = false));
}

follow([...Object.keys(KEPT), "lasso", "jump"], () => {
  isNewStep ||= !state.amended;
  // A lasso is recorded once, when it is let go.
  if (state.lasso) return;
  const [before, isStep, jumped] = [current, isNewStep, state.jump !== lastJump];
  [current, isNewStep, lastJump] = [written(), false, state.jump];
  if (before === null || (before === current && !jumped)) return;
  record([current, jumped && `at=${state.jump.id}`].filter(Boolean).join("&"), isStep);
});

/** Scroll to what an address shows. On Back or a reload, the browser knows where the reader was. */
function arrive() {
  const { layer, selection, row, query, filters, paths } = state;
  const onMap = layer || selection || row !== null || query || filters.length || paths.length;
  const at = new URLSearchParams(location.hash.slice(1)).get("at");
  (byId(at) ?? (onMap ? byId("stage") : null))?.scrollIntoView();
  try {
    history.replaceState({ isStep: false }, "");
  } catch {
    // As above, the page works without its history.
  }
}

function restore() {
  current = null;
  update(read());
  if (!history.state) arrive();
}
addEventListener("popstate", restore);
restore();

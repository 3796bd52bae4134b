// The address keeps the view, so that Back, reload and a shared link work.

import { rows } from "./data.js";
import { filters } from "./listing.js";
import { superclassNumbers } from "./names.js";
import { isValid } from "./selection.js";
import { follow, KEPT, state, update } from "./state.js";

const TEXTS = ["layer", "query", "sort", "planeOrder"];

function written() {
  const { selection, row, borders, names } = state;
  // Units are joined, as a lasso may hold thousands.
  const keys = selection?.kind === "units" ? [selection.keys.join(".")] : selection?.keys ?? [];
  return new URLSearchParams([
    ...TEXTS.filter((key) => state[key]).map((key) => [key, state[key]]),
    ...(selection ? [["select", selection.kind]] : []),
    ...keys.map((key) => ["key", key]),
    ...state.filters.map((key) => ["only", key]),
    ...(row === null ? [] : [["row", row]]),
    ...(borders ? [] : [["borders", "off"]]),
    ...Object.entries(names).map(([n, name]) => [`name${n}`, name]),
  ]).toString();
}

/** Read the view from the address, dropping what does not fit: it may come from another run. */
function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [kind, keys] = [given.get("select"), given.getAll("key")];
  const selection = { kind, keys: kind === "units" ? [...new Set(keys[0]?.split("."))] : keys };
  const row = /^\d+$/.test(given.get("row")) ? Number(given.get("row")) : Infinity;
  const named = superclassNumbers.filter((n) => given.has(`name${n}`));
  return {
    ...Object.fromEntries(TEXTS.map((key) => [key, given.get(key) ?? ""])),
    selection: isValid(selection) ? selection : null,
    filters: given.getAll("only").filter((key) => filters.has(key)),
    row: row < rows.ids.length ? row : null,
    borders: given.get("borders") !== "off",
    names: Object.fromEntries(named.map((n) => [n, given.get(`name${n}`)])),
  };
}

let current = null;
let isNewStep = false;

follow([...Object.keys(KEPT), "lasso"], () => {
  isNewStep ||= !state.amended;
  // A lasso is recorded once, when it is let go.
  if (state.lasso) return;
  const [before, method] = [current, isNewStep ? "pushState" : "replaceState"];
  [current, isNewStep] = [written(), false];
  if (before === null || before === current) return;
  // This is put off, as a browser may throw in a sandboxed frame or after many changes in a row.
  const hash = `#${current}`;
  queueMicrotask(() => history[method](null, "", hash));
});

function restore() {
  current = null;
  update(read());
}
addEventListener("popstate", restore);
restore();

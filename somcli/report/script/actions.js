// The changes of state that several views make.
//
// The search narrows the selection. If they have no row in common, the older one is dropped, so
// that a search always finds its rows and a click always lists them.

import { matches, matchesOf } from "./search.js";
import { isSelected, ofUnits, resolved, selected } from "./selection.js";
import { state, update } from "./state.js";

const excludes = (found, { has }) =>
  found.some(Boolean) && !found.some((match, row) => match && has(row));

export function select(chosen, amended = false, alongside = {}) {
  const selection = chosen?.keys.length ? chosen : null;
  const lost = selection && matches() && excludes(matches(), resolved(selection));
  update({ selection, row: null, query: lost ? "" : state.query, ...alongside }, amended);
}

export function search(query) {
  const found = selected() && matchesOf(query);
  const selection = found && excludes(found, selected()) ? null : state.selection;
  update({ query, selection, row: null }, state.query !== "");
}

export const clear = () => update({ selection: null, row: null, query: "", filters: [] });

/** Return whether this click or key adds to the selection. */
export const adds = (event) => state.several || event.shiftKey || event.ctrlKey || event.metaKey;

/** Select one thing, or add it to others of its kind. Picking it again deselects it. */
export function pick(kind, key, adding) {
  const current = kind === "units" && adding ? ofUnits(selected()?.units ?? []) : state.selection;
  const keys = current?.kind === kind ? current.keys : [];
  const others = keys.filter((each) => each !== key);
  if (adding) select({ kind, keys: keys.includes(key) ? others : [...others, key] });
  else select(isSelected(kind, key) && !others.length ? null : { kind, keys: [key] });
}

// The changes of state that several views make.
//
// The newest selection or search rules, and ends the older ones and the filters. Only a click on
// ringed units keeps what found them, since it asks which rows those are.

import { foundUnits, paths } from "./listing.js";
import { ofUnits, selected } from "./selection.js";
import { state, update } from "./state.js";

const UNNARROWED = { query: "", filters: [] };
const pathNames = () => paths().map(({ name }) => name);

export function select(chosen, amended = false, alongside = {}) {
  const selection = chosen?.keys.length ? chosen : null;
  const onMap = selection?.kind === "units";
  const ringed = new Set(foundUnits().map(String));
  const keeps = !selection || (onMap && selection.keys.every((key) => ringed.has(key)));
  const kept = onMap ? pathNames() : selection ? [] : state.paths;
  update(
    { selection, row: null, paths: kept, ...(keeps ? {} : UNNARROWED), ...alongside },
    amended,
  );
}

export function search(query) {
  const kept = state.selection?.kind === "group" ? pathNames() : state.paths;
  update({ query, filters: [], selection: null, row: null, paths: kept }, state.query !== "");
}

/** List every row of the selection again. */
export const widen = () => update({ ...UNNARROWED, row: null });

export const clear = () => update({ ...UNNARROWED, selection: null, row: null, paths: [] });

/** Select the groups whose paths are drawn, and these others. */
export const keepPaths = (...others) =>
  select({ kind: "group", keys: [...new Set([...pathNames(), ...others])] });

export function dropPath(name) {
  const keys = pathNames().filter((each) => each !== name);
  if (keys.length) select({ kind: "group", keys });
  else clear();
}

/** Return whether this click or key adds to the selection. */
export const adds = (event) => state.several || event.shiftKey || event.ctrlKey || event.metaKey;

/** Select some things, or add them to others of their kind. Picking them again deselects them. */
export function pick(kind, picked, adding) {
  const current = kind === "units" && adding ? ofUnits(selected()?.units ?? []) : state.selection;
  const keys = current?.kind === kind ? current.keys : [];
  const others = keys.filter((key) => !picked.includes(key));
  const again = picked.every((key) => keys.includes(key));
  if (adding) select({ kind, keys: again ? others : [...others, ...picked] });
  else select(again && !others.length ? null : { kind, keys: picked });
}

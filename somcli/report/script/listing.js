// The table's columns, and the rows that pass the selection, the search and the filters.

import { cell, rowColumn, rows, superclasses, units } from "./data.js";
import { nameOf, superclassTitle } from "./names.js";
import { EXACT, matches, searchedGroups } from "./search.js";
import { maskOf, resolved, selected } from "./selection.js";
import { derived, state } from "./state.js";

const everyRow = Uint32Array.from(rows.ids.keys());
const superclassOf = (row) => superclasses.ofUnits[rows.units[row]];

/** Return a column of a target's errors, if the page holds its true values. */
function errorOf(estimate) {
  const truth = rows.columns.find(({ role, name }) =>
    role === "described" && name === estimate.name
  );
  function value(row) {
    const [said, actual] = [cell(estimate, row), cell(truth, row)];
    return said === null || actual === null ? null : Number(Math.abs(said - actual).toPrecision(4));
  }
  return truth && { role: "error", title: `Error in ${truth.title}`, isNumber: true, value };
}

/** Each column has a `key`, a `title` and a row's `value`, and may have other `text` to show. */
export const tableColumns = [
  { role: "id", title: rows.named ? "Id" : "Row", value: (row) => rows.ids[row] },
  { role: "unit", title: "Unit", value: (row) => rows.units[row], isNumber: true },
  superclasses && {
    role: "superclass",
    title: "Superclass",
    value: superclassOf,
    text: (n) => (nameOf(n) ? superclassTitle(n) : String(n)),
  },
  ...rows.columns.flatMap((column) => [
    { ...column, isNumber: !column.names, value: (row) => cell(column, row) },
    column.role === "estimate" && errorOf(column),
  ]),
].filter(Boolean).map((column, at) => ({ ...column, key: String(at) }));

/** Each filter that any row passes has a mask of the rows that do. */
export const filters = new Map(
  rows.filters.map(([key, passing]) => [key, maskOf(passing, everyRow.length)]),
);

function sortedBy({ role, value, isNumber }, sign) {
  const numeric = isNumber || role === "superclass" || (role === "id" && !rows.named);
  const values = Array.from(everyRow, value);
  let ranks = values.map((each) => (each === null ? null : Number(each)));
  if (role === "time") ranks = Array.from(rows.timeRanks, (rank) => (rank < 0 ? null : rank));
  else if (!numeric) {
    const texts = [...new Set(values)].filter((text) => text !== null);
    texts.sort(new Intl.Collator("en", { numeric: true }).compare);
    const places = new Map(texts.map((text, place) => [text, place]));
    ranks = values.map((text) => places.get(text) ?? null);
  }
  // Blanks go last either way.
  const keys = Float64Array.from(ranks, (rank) => (rank === null ? Infinity : sign * rank));
  return everyRow.slice().sort((a, b) => keys[a] - keys[b] || a - b);
}

const order = derived(["sort"], () => {
  const column = tableColumns.find(({ key }) => key === state.sort.replace("-", ""));
  return column ? sortedBy(column, state.sort.startsWith("-") ? -1 : 1) : everyRow;
});

export const FOUND_BY = ["query", "filters", "sort"];
export const LISTED_BY = [...FOUND_BY, "selection"];

/** Return the rows that pass the search and the filters, in order; or null if neither is in use. */
export const found = derived(FOUND_BY, () => {
  const masks = [matches(), ...state.filters.map((key) => filters.get(key))].filter(Boolean);
  if (!masks.length) return null;
  const passing = order().filter((row) => masks.every((mask) => mask[row]));
  if (state.sort || !matches()) return passing;
  return passing.sort((a, b) => matches()[b] - matches()[a] || a - b);
});

/** Return the units with a row that the search and the filters find. */
export const foundUnits = derived(FOUND_BY, () => {
  const mask = maskOf(found()?.map((row) => rows.units[row]) ?? [], units.length);
  return units.filter((unit) => mask[unit]);
});

/** Return a selection's rows. `filter` would take several times as long on 100,000 rows. */
export function rowsOf({ has }, among = everyRow) {
  const kept = new Uint32Array(among.length);
  let n = 0;
  for (let i = 0; i < among.length; i++) if (has(among[i])) kept[n++] = among[i];
  return kept.subarray(0, n);
}

export const listed = derived(LISTED_BY, () => {
  const passing = found() ?? order();
  return selected() ? rowsOf(selected(), passing) : passing;
});

/** Return the row that was opened, or the only one that the search can mean. */
export const openRow = derived([...LISTED_BY, "row"], () => {
  if (state.row !== null || !matches()) return state.row;
  const meant = listed().length > 1 ? listed().filter((row) => matches()[row] === EXACT) : listed();
  return meant.length === 1 ? meant[0] : null;
});

/** Return the rows of each chosen group in the order of time, if the run has both. */
export const paths = derived(["selection", "query", "paths"], () => {
  if (!rows.paths || !rowColumn("group")) return [];
  const chosen = state.selection?.kind === "group" ? state.selection.keys : [];
  const keys = [...new Set([...state.paths, ...chosen, ...searchedGroups()])];
  if (!keys.length) return [];
  const group = rowColumn("group");
  const timed = rowsOf(resolved({ kind: "group", keys })).filter((row) => rows.timeRanks[row] >= 0);
  timed.sort((a, b) => rows.timeRanks[a] - rows.timeRanks[b]);
  return keys
    .map((name) => ({ name, rows: [...timed].filter((row) => cell(group, row) === name) }))
    .filter((path) => path.rows.length);
});

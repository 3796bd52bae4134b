// Finding rows by their id, or by any other text that the table shows.

import { rowColumn, rows } from "./data.js";
import { derived, state } from "./state.js";

// Unicode does not split these letters into a plain one and an accent.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", "’": "'" };
const UNUSUAL = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");
const ROW_NUMBER = /^(?:row)? ?#?(\d+|\d{1,3}(?:[,.' ]\d{3})+)$/;

function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "");
  return bare.replace(UNUSUAL, (letter) => PLAIN[letter]).replace(/\s+/g, " ").trim();
}

const foldedIds = derived([], () => (rows.named ? rows.ids.map(folded) : rows.ids));
const textColumns = derived(
  [],
  () =>
    rows.columns.filter(({ names }) => names).map(({ role, names, cells }) => (
      { role, names: names.map(folded), cells }
    )),
);

export const PARTIAL = 1;
export const EXACT = 2;

/** Return 0, PARTIAL or EXACT for each row, or null if nothing is typed. */
function matchesOf(typed) {
  const query = folded(typed);
  if (!query) return null;
  const digits = query.match(ROW_NUMBER)?.[1].replace(/\D/g, "");
  const matches = new Uint8Array(rows.ids.length);
  foldedIds().forEach((id, row) => {
    if (id === query || id === digits) matches[row] = EXACT;
    // Part of a name is worth finding; part of a row number is not.
    else if (rows.named && id.includes(query)) matches[row] = PARTIAL;
  });
  if (digits && matches.includes(EXACT)) return matches;
  for (const { role, names, cells } of textColumns()) {
    // A group's whole name means that group: Niger, and not Nigeria too.
    const isWhole = role === "group" && names.includes(query);
    const found = names.map((name) => (isWhole ? name === query : name.includes(query)));
    cells.forEach((code, row) => found[code] && (matches[row] ||= PARTIAL));
  }
  return matches;
}

const MOST_GROUPS = 3;
const foldedGroups = derived([], () => rowColumn("group").names.map(folded));

/** Return the group that the search names, or the few that it can mean. */
export function searchedGroups() {
  const query = folded(state.query);
  if (!query) return [];
  const where = (test) => rowColumn("group").names.filter((_, at) => test(foldedGroups()[at]));
  const named = where((name) => name === query);
  const meant = named.length ? named : where((name) => name.includes(query));
  return meant.length <= MOST_GROUPS ? meant : [];
}

export const matches = derived(["query"], () => matchesOf(state.query));

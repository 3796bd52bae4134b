// What is selected, found and marked, in words: for the page, a saved picture and a file's name.

import { cell, rowColumn, rowName, rows, title } from "./data.js";
import { count, fingerprint, whole } from "./format.js";
import { otherK } from "./level.js";
import { found, foundUnits, listed, openRow, rowsOf } from "./listing.js";
import { MOST_TITLED, selected, titleOf } from "./selection.js";
import { state } from "./state.js";

const FILTERS = {
  outliers: "outliers",
  "held-out": "held-out rows",
  wrong: "wrong predictions",
};
/** This is in bytes, of which file systems allow 255. */
const LONGEST_FILE_NAME = 200;

/** A row without a name is better known by its group and time than by its number. */
export function knownAs(row) {
  const [group, time] = ["group", "time"].map(rowColumn).map((column) =>
    column && cell(column, row)
  );
  return !rows.named && time ? [group, time].filter(Boolean).join(" ") : rowName(row);
}

/** Return what the search and the filters let through, such as "outliers that match “ab”". */
export function narrowing() {
  const kinds = state.filters.map((key) => FILTERS[key]).join(" that are also ") || "rows";
  return state.query.trim() ? `${kinds} that match “${state.query.trim()}”` : kinds;
}

/** Say which rows are listed, and out of how many if a search or a filter narrows them. */
export function listedRows() {
  const within = selected() ? ` in ${titleOf(state.selection)}` : "";
  if (!found()) return count(listed().length, "row") + within;
  const all = selected() ? rowsOf(selected()).length : rows.ids.length;
  return `${whole(listed().length)} of ${count(all, "row")}${within}: only ${narrowing()}`;
}

/** Return a sentence for each kind of ring on the map. */
export function ringNotes() {
  return [
    foundUnits().length > 0 && `Dark rings mark the units with ${narrowing()}.`,
    openRow() !== null && `The red ring marks ${knownAs(openRow())}.`,
  ].filter(Boolean);
}

/** Name a file after the run, `what` it holds, and the rows that were chosen. */
export function fileName(what, extension, ...details) {
  const chosen = [selected() && titleOf(state.selection), found() && narrowing(), ...details];
  const run = otherK ? `${title} in ${otherK} groups` : title;
  const full = [`${run} ${what}`, ...new Set(chosen.filter(Boolean))].join(" - ");
  const letters = [...full.replace(/[\p{Cc}\s\\/:*?"<>|“”]+/gu, " ").trim()];
  const kept = letters.slice(0, LONGEST_FILE_NAME);
  while (new Blob(kept).size > LONGEST_FILE_NAME) kept.pop();
  // Words that are cut, or that only count what is selected, could fit another choice too.
  const { kind, keys = [] } = state.selection ?? {};
  const isVague = kept.length < letters.length ||
    keys.length > (kind === "units" ? 1 : MOST_TITLED);
  return `${kept.join("")}${isVague ? ` ${fingerprint([full, ...keys])}` : ""}.${extension}`;
}

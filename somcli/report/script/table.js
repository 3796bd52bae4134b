// The table of rows, which follows the selection.

import { adds, pick, widen } from "./actions.js";
import { rows, sampled } from "./data.js";
import {
  all,
  byId,
  copy,
  download,
  element,
  fill,
  goToMap,
  isolated,
  link,
  swatch,
} from "./dom.js";
import { listedAsText } from "./export.js";
import { count, exact, whole } from "./format.js";
import { filters, found, listed, LISTED_BY, tableColumns } from "./listing.js";
import { superclassColor } from "./names.js";
import { follow, state, update } from "./state.js";
import { fileName, listedRows } from "./wording.js";

const [AT_FIRST, AT_A_TIME] = [15, 100];
const MOST_COLUMNS = 60;
const PRINTED = { chosenRows: 5000, anyRows: 200, columns: 8 };

let wanted = AT_FIRST;

function content(column, row) {
  const value = column.value(row);
  if (value === null) return [];
  const text = isolated((column.text ?? (column.isNumber ? exact : String))(value));
  if (column.role === "id") return link(text, () => update({ row }));
  if (column.role === "superclass") return [swatch(superclassColor(value)), text];
  if (column.role !== "group") return text;
  return link(text, (event) => {
    pick("group", [value], adds(event));
    goToMap();
  });
}

function header({ key, title, isNumber }) {
  function onclick() {
    update({ sort: { [key]: `-${key}`, [`-${key}`]: "" }[state.sort] ?? key });
    byId(`sort-${key}`).focus();
  }
  const ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[state.sort] ?? null;
  const button = element("button.link", { id: `sort-${key}`, onclick }, isolated(title));
  // A browser repeats a heading's text on each printed page, but not its buttons.
  const heading = state.printing ? isolated(title) : button;
  return element(isNumber ? "th.number" : "th", { scope: "col", ariaSort }, heading);
}

function tableOf(columns, shown) {
  const line = (row) =>
    element(
      "tr",
      {},
      columns.map((column) =>
        element(column.isNumber ? "td.number" : "td", {}, content(column, row))
      ),
    );
  const head = element("thead", {}, element("tr", {}, columns.map(header)));
  return element("table", {}, head, element("tbody", {}, shown.map(line)));
}

/** Paper cannot scroll sideways, so a wide table is printed in parts that each have the id. */
function columnSets() {
  const [id, ...others] = tableColumns.slice(0, MOST_COLUMNS);
  const size = state.printing ? PRINTED.columns : others.length;
  const starts = [...others.keys()].filter((at) => at % size === 0);
  return starts.map((start) => [id, ...others.slice(start, start + size)]);
}

function summary(shown) {
  const n = listed().length;
  const sample = `This page holds a sample: ${whole(rows.ids.length)} of the run's ${
    count(rows.total, "row")
  }.`;
  const cut = [
    shown < n && `the first ${whole(shown)}`,
    tableColumns.length > MOST_COLUMNS &&
    `${MOST_COLUMNS} of ${whole(tableColumns.length)} columns`,
  ].filter(Boolean);
  return [
    `${listedRows()}.`,
    cut.length && `Shown: ${cut.join(", ")}. Copy and Download give all.`,
    sampled && sample,
  ].filter(Boolean).join(" ");
}

function show() {
  const printed = state.selection || found() ? PRINTED.chosenRows : PRINTED.anyRows;
  const shown = [...listed().slice(0, Math.max(wanted, state.printing ? printed : 0))];
  fill(byId("table"), columnSets().map((columns) => tableOf(columns, shown)));
  byId("rows-summary").textContent = summary(shown.length);
  byId("rows-status").textContent = "";
  byId("widen").hidden = !found();
  byId("more").hidden = shown.length === listed().length;
}

follow(LISTED_BY, () => (wanted = AT_FIRST));
follow([...LISTED_BY, "names", "printing"], show);

byId("widen").onclick = widen;
byId("more").onclick = () => {
  const first = wanted;
  wanted += AT_A_TIME;
  show();
  byId("table").querySelector("tbody").rows[first].querySelector("button").focus();
};

for (const button of all("#filters button")) {
  button.hidden = !filters.has(button.value);
  const isOn = () => state.filters.includes(button.value);
  button.onclick = () => {
    const others = state.filters.filter((key) => key !== button.value);
    update({ filters: isOn() ? others : [...others, button.value], row: null });
  };
  follow(["filters"], () => (button.ariaPressed = isOn()));
}

const taken = () =>
  listedRows() +
  (sampled ? ", from this page's sample. The run's assignments file has every row." : ".");

byId("copy").onclick = () => copy(listedAsText("\t"), byId("rows-status"), `Copied ${taken()}`);
byId("download").onclick = () => {
  // Excel reads UTF-8 only after a byte order mark.
  const csv = new Blob(["\ufeff", listedAsText(",")], { type: "text/csv" });
  download(csv, fileName(sampled ? "sample of rows" : "rows", "csv"));
  byId("rows-status").textContent = `Downloaded ${taken()}`;
};

// The panel beside the map: the open row, the selection, the search, or the unit under the pointer.

import { clear, keepPaths, select, widen } from "./actions.js";
import {
  columns,
  hits,
  mass,
  pictures,
  rowColumn,
  rowName,
  rows,
  sampled,
  sum,
  superclasses,
  trainingMass,
  weighted,
} from "./data.js";
import { byId, element, fill, goTo, goToMap, isolated, link, quiet, swatch } from "./dom.js";
import { count, exact, number, percent, whole } from "./format.js";
import { placeOf } from "./grid.js";
import { columnTitle, writerOf } from "./layers.js";
import {
  found,
  foundUnits,
  listed,
  LISTED_BY,
  openRow,
  paths,
  rowsOf,
  tableColumns,
} from "./listing.js";
import { averaged, painted } from "./pictures.js";
import { labelMix, profileOf, superclassMix } from "./profile.js";
import { ofUnits, resolved, selected, titleOf } from "./selection.js";
import { follow, state, update } from "./state.js";
import { knownAs, listedRows, narrowing } from "./wording.js";

const [MOST_LINES, MOST_PARTS, MOST_ROWS] = [10, 4, 8];
const FULL_BAR_DEVIATIONS = 2.5;

const heading = (text) => element("h4", {}, text);
const numberCell = (text, tag = "td.number") => element(tag, {}, text);
const line = (title, ...cells) =>
  element("tr", {}, element("th", { scope: "row" }, isolated(title)), cells);
const table = (titles, lines) =>
  element(
    "table",
    {},
    element("thead", {}, element("tr", {}, titles.map((text) => numberCell(text, "th.number")))),
    element("tbody", {}, lines),
  );

const inSample = sampled ? `, in this page's sample of ${whole(rows.ids.length)}` : "";

let showsAll = false;

function mix(title, parts) {
  if (!parts.length) return [];
  const pieces = parts.map(({ color, share }) =>
    element("i", { style: `background: ${color}; width: ${100 * share}%` })
  );
  const named = parts.slice(0, state.printing ? undefined : MOST_PARTS).map((part) =>
    element("span", {}, swatch(part.color), isolated(part.title), ` (${percent(part.share)})`)
  );
  const more = parts.length > named.length && `and ${parts.length - named.length} more`;
  const bar = parts.length > 1 && element("div.mix", {}, pieces);
  return [heading(title), bar, element("div.legend", {}, named, more)];
}

// The page holds no row's own weight, so what is worked out from its rows is unweighted.
const [WEIGHTED, UNWEIGHTED] = weighted ? [", weighted", ", unweighted"] : ["", ""];
const hitsOn = (units) => sum(units.map((unit) => hits[unit]));

/** Say which rows or units a selection's figures come from. */
function sourceOf({ units, weights, wholeUnits }) {
  const n = sum(weights);
  if (!wholeUnits) return count(n, sampled ? "sampled row" : "row") + UNWEIGHTED;
  return n ? count(hitsOn(units), "training row") + WEIGHTED : count(units.length, "unit");
}

/** Return the heading of a selection's figures. */
function figuresOf(selection) {
  const isWeight = !sum(selection.weights);
  if (isWeight && selection.units.length === 1) return "The unit's weight";
  return `Mean ${isWeight ? "weight " : ""}of ${sourceOf(selection)}`;
}

function withoutFigures({ units }) {
  const why = "This page lacks these rows' own values, and other rows may share their units.";
  const text = `Select their ${count(units.length, "unit")}`;
  return [quiet(why), link(text, () => select(ofUnits(units), false, { query: "", filters: [] }))];
}

function profile(selection) {
  const all = profileOf(selection).filter(({ column }) =>
    !pictures.length || column.role !== "feature"
  );
  const lines = all.slice(0, showsAll || state.printing ? undefined : MOST_LINES).map((each) => {
    const { column, mean, deviations } = each;
    const write = writerOf(column);
    const reach = Math.min(1, Math.abs(deviations) / FULL_BAR_DEVIATIONS);
    const bar = element(deviations > 0 ? "span.above" : "span.below", {
      style: `--reach: ${reach}`,
    });
    const title = `${number(deviations, 1)} standard deviations from all training rows`;
    const cells = [numberCell(write(mean)), numberCell(write(column.mean), "td.number quiet")];
    return line(columnTitle(column), ...cells, element("td.departure", { title }, bar));
  });
  function showAll() {
    showsAll = true;
    show();
    byId("panel-title").focus({ preventScroll: true });
  }
  return [
    ...pictures.map((picture) => comparedPictures(picture, selection)),
    lines.length > 0 && table(["", figuresOf(selection), "All training rows", ""], lines),
    lines.length < all.length && link(`Show all ${whole(all.length)}`, showAll),
    ...(selection.wholeUnits || all.length || pictures.length ? [] : withoutFigures(selection)),
  ];
}

const overallPictures = new Map(pictures.map((picture) => [picture, averaged(picture, mass)]));

function comparedPictures(picture, { units, weights }) {
  const used = sum(weights) ? weights : hits.map((_, unit) => Number(units.includes(unit)));
  const figure = (caption, levels) =>
    element("figure", {}, painted(picture, levels), element("figcaption.quiet", {}, caption));
  const title = `${pictures.length > 1 ? `${picture.title}: weights` : "Weights"} of`;
  const here = figure(`${title} ${count(units.length, "unit")}`, averaged(picture, used));
  return element("div.pictures", {}, here, figure("All units", overallPictures.get(picture)));
}

function rowLinks(chosen, title = "Rows", listAll = () => goTo(byId("rows"))) {
  function open(row) {
    update({ row });
    byId("panel-title").focus({ preventScroll: true });
  }
  const links = [...chosen.slice(0, MOST_ROWS)].map((row) => link(knownAs(row), () => open(row)));

  const more = chosen.length > links.length && link("List all", listAll);
  return links.length ? [heading(title), element("div.links", {}, links, more)] : [];
}

function sizeOf({ kind, units, weights, wholeUnits }) {
  const n = sum(weights);
  if (!wholeUnits) {
    const size = `${count(n, "row")} (${percent(n / rows.ids.length)}${UNWEIGHTED})`;
    return `${size} on ${count(units.length, "unit")}${inSample}`;
  }
  const size = hitsOn(units)
    ? `${count(hitsOn(units), "training row")} (${percent(n / trainingMass)}${WEIGHTED})`
    : "No training rows";
  if (kind !== "units") return `${size} on ${count(units.length, "unit")}`;
  const [row, col] = placeOf(units[0]);
  return units.length === 1 ? `${size}, at map row ${row}, column ${col}` : size;
}

function ofSelection(selection, chosen) {
  const { kind, units } = selection;
  const labels = rowColumn("label") && kind !== "class" ? labelMix(selection) : [];
  const labelled = count(sum(labels.map(({ n }) => n)), sampled ? "sampled row" : "row");
  return {
    title: titleOf(selection),
    summary: sizeOf(selection),
    body: !units.length ? [] : [
      found() ? [quiet(`Listed: ${listedRows()}.`), link("List them all", widen)] : [],
      profile(selection),
      superclasses && kind !== "superclass"
        ? mix(`Superclass of ${sourceOf(selection)}`, superclassMix(selection))
        : [],
      mix(`Labels of ${labelled}${UNWEIGHTED}`, labels),
      rowLinks(chosen, found() ? "Rows that match" : "Rows"),
    ],
  };
}

function ofRow(row) {
  const unit = rows.units[row];
  const text = ({ value, text: write, isNumber }) =>
    value(row) === null ? "" : (write ?? (isNumber ? exact : String))(value(row));
  const inHeading = ["unit", knownAs(row) === rowName(row) && "id"];
  const known = tableColumns.filter(({ role, value }) =>
    !inHeading.includes(role) && value(row) !== null
  );
  const facts = known.filter(({ role }) => role !== "feature")
    .map((column) => line(column.title, element("td.fact", {}, isolated(text(column)))));
  const own = known.filter(({ role }) => role === "feature").map((each) => {
    const column = columns.find(({ variable, level }) => variable === each.title && level === null);
    const typical = column ? writerOf(column)(column.plane[unit]) : "";
    return line(each.title, numberCell(text(each)), numberCell(typical, "td.number quiet"));
  });
  const itsUnit = resolved(ofUnits([unit]));
  function listUnit() {
    select(ofUnits([unit]), false, { query: "", filters: [] });
    goTo(byId("rows"));
  }
  return {
    title: knownAs(row),
    summary: `On unit ${unit}, which has ${count(hits[unit], "training row")}`,
    body: [
      element("table", {}, facts),
      own.length
        ? table(["", "This row", `Its unit's ${hits[unit] ? "mean" : "weight"}`], own)
        : [heading("Its unit"), ...profile(itsUnit)],
      rowLinks(rowsOf(itsUnit).filter((other) => other !== row), "Also on its unit", listUnit),
      state.query && listed().length > 1 ? rowLinks(listed(), "Found") : [],
      link("Show on the map", goToMap),
    ],
  };
}

function ofFound() {
  const n = listed().length;
  function keep() {
    keepPaths();
    byId("search").focus();
  }
  const where = n ? `On ${count(foundUnits().length, "unit")}: the` : "There are no";
  return {
    title: n ? `${count(n, "row")} found` : "No row matches",
    summary: `${where} ${narrowing()}${inSample}`,
    body: [
      paths().length > state.paths.length && link("Keep the path, and find another", keep),
      rowLinks(listed()),
    ],
  };
}

function content() {
  if (openRow() !== null) return ofRow(openRow());
  if (selected()) return ofSelection(selected(), listed());
  if (found()) return ofFound();
  if (state.pointed === null) return null;
  const pointed = resolved(ofUnits([state.pointed]));
  return ofSelection(pointed, rowsOf(pointed));
}

const isActive = () => Boolean(state.row !== null || selected() || found());

function show() {
  const shown = content();
  byId("panel").classList.toggle("active", isActive());
  byId("hint").hidden = Boolean(shown);
  byId("clear").hidden = !isActive();
  fill(byId("panel-title"), isolated(shown?.title ?? "Nothing is selected"));
  byId("panel-summary").textContent = shown?.summary ?? "";
  fill(byId("panel-body"), ...(shown?.body ?? []));
  byId("announced").textContent = isActive() ? `${shown.title}. ${shown.summary}` : "";
}

follow([...LISTED_BY, "row", "paths", "names", "printing"], show);
follow(["pointed"], () => isActive() || show());

byId("clear").onclick = () => {
  // Closing a row keeps the selection or search that it was opened from.
  if (state.row === null) clear();
  else update({ row: null });
  byId("panel-title").focus({ preventScroll: true });
};

// What the map can be coloured by.
//
// A layer has a `title`, a `caption`, and each unit's `color` and `text`. Its key is a `scale` or
// `swatches`. It may have numbers as `values`, `lines` to write on cells, or a `picture`.

import { BLANK, colorOn, paled } from "./colors.js";
import {
  columns,
  hits,
  labels,
  neighborDistance,
  pictures,
  rows,
  superclasses,
  unitColors,
  units,
  weighted,
} from "./data.js";
import { count, number, percent, short, whole } from "./format.js";
import { superclassColor, superclassNumbers, superclassTitle } from "./names.js";
import { state } from "./state.js";

const MOST_WRITTEN_ROWS = 300;

/** Make a layer of numbers. Its `scale` colours low to high; its values span least to most. */
function numeric(title, caption, values, scale, write) {
  return {
    title,
    caption,
    values,
    write,
    scale,
    color: (unit) => colorOn(scale, values[unit]),
    text: (unit) => `${title} ${write(values[unit])}`,
    lines: (unit) => (Number.isNaN(values[unit]) ? [] : [write(values[unit])]),
  };
}

export const columnTitle = ({ variable, level }) =>
  level === null ? variable : `${variable}: ${level}`;

/** Return a function that writes a column's numbers, so that the maps and the panel agree. */
export const writerOf = ({ level, deviation }) => (value) =>
  level === null ? short(value, deviation) : percent(value);

function ofColumn(column) {
  const { level, scale, role, plane } = column;
  const hasWeights = units.some((unit) => !hits[unit] && !Number.isNaN(plane[unit]));
  const caption = [
    `The ${weighted ? "weighted " : ""}${
      level === null ? "mean" : "share"
    } of each unit's training rows.`,
    hasWeights && "A unit without any shows its weight, the value that the map expects there.",
    role !== "feature" && "The map was not trained on this column.",
  ].filter(Boolean).join(" ");
  const [title, write] = [columnTitle(column), writerOf(column)];
  function text(unit) {
    if (Number.isNaN(plane[unit])) return `no ${title}`;
    const rows = weighted ? "weighted rows" : count(column.counts[unit], "training row");
    const source = hits[unit] ? `${level === null ? "mean " : ""}of ${rows}` : "its weight";
    return `${title} ${write(plane[unit])} (${source})`;
  }
  return { ...numeric(title, caption, plane, scale, write), text, column };
}

/** Return a key's swatches. Colours repeat, so each stands for all entries that have its colour. */
function byColor(kind, entries) {
  return [...new Set(entries.map(({ color }) => color))].map((color) => {
    const alike = entries.filter((entry) => entry.color === color);
    const title = alike[0].title + (alike.length > 1 ? `, and ${alike.length - 1} more` : "");
    return { kind, keys: alike.map(({ key }) => key), title, color };
  });
}

function ofSuperclasses() {
  const of = superclasses.ofUnits;
  return {
    title: "Superclasses",
    caption: "Each colour is one group of similar units.",
    badges: true,
    color: (unit) => superclassColor(of[unit]),
    text: (unit) => superclassTitle(of[unit]),
    swatches: () =>
      byColor(
        "superclass",
        superclassNumbers.map((n) => (
          { key: String(n), title: superclassTitle(n), color: superclassColor(n) }
        )),
      ),
  };
}

function ofLabels() {
  const of = (unit) => labels.classes[labels.ofUnits[unit]];
  const used = new Set(units.filter((unit) => hits[unit]).map(of));
  const entries = labels.classes.filter((each) => used.has(each))
    .map(({ name, color }) => ({ key: name, title: name, color }));
  return {
    title: "Labels",
    caption: "The class that each unit stands for. Labels did not shape the map.",
    color: (unit) => (hits[unit] ? of(unit).color : BLANK),
    text: (unit) => of(unit).name,
    lines: (unit) => (hits[unit] ? [of(unit).name] : []),
    swatches: () => byColor("labelled", entries),
  };
}

function ofRowNames() {
  const ids = units.map(() => []);
  rows.units.forEach((unit, row) => ids[unit].push(rows.ids[row]));
  const regions = superclasses && ofSuperclasses();
  return {
    title: "Row names",
    caption: "Each row in its unit.",
    color: (unit) => (regions ? paled(regions.color(unit)) : BLANK),
    text: (unit) => ids[unit].join(", ") || "no rows",
    lines: (unit) => ids[unit],
    swatches: () =>
      regions?.swatches().map((each) => ({ ...each, color: paled(each.color) })) ?? [],
  };
}

function ofPicture(picture) {
  const { title, caption, scale } = picture;
  return {
    title,
    caption,
    picture,
    scale,
    write: (value) => short(value, (scale.high - scale.low) / 4),
    color: () => "#ffffff",
    text: (
      unit,
    ) => (labels && hits[unit] ? `label ${labels.classes[labels.ofUnits[unit]].name}` : ""),
  };
}

function ofColors() {
  return {
    title: "Colours",
    caption: "Each unit in its own colour.",
    color: (unit) => unitColors[unit],
    text: (unit) => unitColors[unit],
  };
}

function umatrix() {
  const { values, scale } = neighborDistance;
  const write = (value) => number(value, (scale.high - scale.low) * 2);
  const caption = "The U-matrix is how far each unit lies from its neighbours. " +
    "Pale areas hold similar rows, and dark ridges divide groups.";
  return {
    ...numeric("U-matrix", caption, values.map((value) => value ?? NaN), scale, write),
    text: (unit) => `distance to neighbours ${write(values[unit] ?? NaN)}`,
    lines: undefined,
  };
}

function ofHits() {
  const most = Math.max(...hits);
  const scale = { ramp: "viridis", low: 0, high: most, least: 0, most };
  return {
    ...numeric("Rows per unit", "The training rows on each unit, its hits.", hits, scale, whole),
    // Empty units are blank, so the bar's lowest colour must not select them.
    openLow: "1",
    color: (unit) => colorOn(scale, hits[unit] || NaN),
    text: (unit) => count(hits[unit], "training row"),
    lines: (unit) => (hits[unit] ? [whole(hits[unit])] : []),
  };
}

/** The layers go by key. The first is shown when the page opens. @type {Map<string, any>} */
export const layers = new Map();
pictures.forEach((picture, at) => layers.set(`picture-${at}`, ofPicture(picture)));
if (unitColors) layers.set("colors", ofColors());
if (superclassNumbers.length > 1) layers.set("superclasses", ofSuperclasses());
layers.set("umatrix", umatrix());
layers.set("hits", ofHits());
if (labels) layers.set("labels", ofLabels());
if (rows.named && rows.total <= MOST_WRITTEN_ROWS) layers.set("names", ofRowNames());
columns.forEach((column, at) => layers.set(`column-${at}`, ofColumn(column)));
for (const [key, layer] of layers) layer.key = key;

export const shownLayer = () => layers.get(state.layer) ?? layers.values().next().value;

/** Return the words at the two ends of a layer's colour bar, which say where it is clipped. */
export function endsOf({ scale: { low, high, least, most }, write }) {
  const end = (value, sign, extreme) =>
    (write(extreme) === write(value) ? "" : sign) + write(value);
  return [end(low, "≤ ", least), end(high, "≥ ", most)];
}

// What a selection { kind, keys } stands for. Most kinds choose units; some choose rows.

import { hits, labels, mass, rowColumn, rows, superclasses, units } from "./data.js";
import { count, exact } from "./format.js";
import { layers } from "./layers.js";
import { superclassNumbers, superclassTitle } from "./names.js";
import { derived, state } from "./state.js";

export const MOST_TITLED = 3;

export const inBrief = (titles) =>
  titles.slice(0, MOST_TITLED).join(", ") +
  (titles.length > MOST_TITLED ? ` and ${titles.length - MOST_TITLED} more` : "");

/** Return whether each of `length` places is among `chosen`. */
export function maskOf(chosen, length) {
  const mask = new Uint8Array(length);
  for (const at of chosen) mask[at] = 1;
  return mask;
}

function byName(role) {
  const column = rowColumn(role);
  const names = new Set(column?.names);
  return {
    column,
    isValid: (keys) => keys.every((key) => names.has(key)),
    title: (keys) => inBrief(keys),
  };
}

/** Return a range's ends as numbers, the lower first. An end that is "" is open. */
export const endsIn = (ends) =>
  [Number(ends[0] || -Infinity), Number(ends[1] || Infinity)].sort((a, b) => a - b);

const digitsOf = (text) => text.replace(/\D/g, "").replace(/^0+|0+$/g, "");

/** Return whether a value is this end, but for the rounding of the page's data or its text. */
function isAt(end, { scale, write }) {
  const slack = 1e-6 * (scale.most - scale.least);
  const text = Number.isFinite(end) && digitsOf(write(end)) === digitsOf(exact(end)) && write(end);
  return (value) => Math.abs(value - end) <= slack || (text && write(value) === text);
}

const labelOf = (unit) => (hits[unit] ? labels.classes[labels.ofUnits[unit]].name : null);

const KINDS = {
  units: {
    isValid: (keys) => keys.every((key) => String(units[key]) === key),
    title: (keys) => (keys.length === 1 ? `Unit ${keys[0]}` : count(keys.length, "unit")),
    units: (keys) => keys.map(Number),
  },
  superclass: {
    isValid: (keys) => keys.every((key) => superclassNumbers.includes(Number(key))),
    title: (keys) => inBrief(keys.map(superclassTitle)),
    units: (keys) => units.filter((unit) => keys.includes(String(superclasses.ofUnits[unit]))),
  },
  /** The keys are a layer's key, and the two ends. An end that is "" is open. */
  range: {
    isValid: ([layer, ...ends]) =>
      layers.get(layer)?.values && ends.length === 2 && !ends.map(Number).includes(NaN),
    title([key, ...given]) {
      const { title, column } = layers.get(key);
      const isShare = column && column.level !== null;
      const [from, to] = endsIn(given).map((end) =>
        Number.isFinite(end) && (isShare ? `${exact(100 * end)} %` : exact(end))
      );
      const ends = from ? (to ? `from ${from} to ${to}` : `from ${from} up`) : `up to ${to}`;
      return from || to ? `Units with ${title} ${ends}` : `Units with any ${title}`;
    },
    units([key, ...given]) {
      const [layer, [low, high]] = [layers.get(key), endsIn(given)];
      const [isLow, isHigh] = [low, high].map((end) => isAt(end, layer));
      const isIn = (value) => (value >= low && value <= high) || isLow(value) || isHigh(value);
      return units.filter((unit) => isIn(layer.values[unit]));
    },
  },
  /** These are the units that stand for a class, whereas `class` takes the rows that have it. */
  labelled: {
    isValid: (keys) => keys.every((key) => labels?.classes.some(({ name }) => name === key)),
    title: (keys) => `Units labelled ${inBrief(keys)}`,
    units: (keys) => units.filter((unit) => keys.includes(labelOf(unit))),
  },
  class: byName("label"),
  group: byName("group"),
};

export const isValid = ({ kind, keys }) =>
  Object.hasOwn(KINDS, kind) && keys.length > 0 && Boolean(KINDS[kind].isValid(keys));

export const titleOf = ({ kind, keys }) => KINDS[kind].title(keys);

/**
 * Return a selection's `units`, and whether it `has` a row. `weights` size it on each unit: by
 * the mass of all training rows if it takes `wholeUnits`, or else by its own rows in the page.
 */
export function resolved({ kind, keys }) {
  const { column, units: unitsOf } = KINDS[kind];
  if (unitsOf) {
    const chosen = unitsOf(keys);
    const mask = maskOf(chosen, units.length);
    const weights = mass.map((n, unit) => n * mask[unit]);
    const has = (row) => mask[rows.units[row]] === 1;
    return { kind, keys, units: chosen, wholeUnits: true, weights, has };
  }
  // A blank cell is -1, so the mask starts one place earlier.
  const mask = Uint8Array.from([null, ...column.names], (name) => Number(keys.includes(name)));
  const has = (row) => mask[column.cells[row] + 1] === 1;
  const weights = mass.map(() => 0);
  for (let row = 0; row < rows.units.length; row++) if (has(row)) weights[rows.units[row]]++;
  const chosen = units.filter((unit) => weights[unit]);
  return { kind, keys, units: chosen, wholeUnits: false, weights, has };
}

export const ofUnits = (chosen) => ({ kind: "units", keys: chosen.map(String) });

export const selected = derived(["selection"], () => state.selection && resolved(state.selection));

/** Return whether the selection is of this kind, and has this key. */
export const isSelected = (kind, key) =>
  state.selection?.kind === kind && state.selection.keys.includes(key);

/** Return the selected unit, if there is just one. */
export const soleUnit = () =>
  selected()?.wholeUnits && selected().units.length === 1 ? selected().units[0] : undefined;

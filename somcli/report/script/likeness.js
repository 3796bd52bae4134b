// How alike two planes are: the correlation of their values over the units.

import { sum } from "./data.js";

const standardized = new Map();

/** Return the values with mean 0 and length 1. Blank units count as the mean. */
function unitVector(values) {
  const known = values.filter((value) => !Number.isNaN(value));
  const mean = sum(known) / known.length;
  const centred = Float64Array.from(values, (value) => value - mean || 0);
  const length = Math.sqrt(sum(centred.map((value) => value ** 2))) || 1;
  return centred.map((value) => value / length);
}

function dot(a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

/** Return the correlation of two planes, over the units where both have a value. */
export function correlation({ values: a }, { values: b }) {
  const isShared = (_, unit) => !Number.isNaN(a[unit] + b[unit]);
  return dot(unitVector(a.filter(isShared)), unitVector(b.filter(isShared)));
}

function vectorOf(layer) {
  if (!standardized.has(layer)) standardized.set(layer, unitVector(layer.values));
  return standardized.get(layer);
}

/** Sort planes by likeness to `layer`. A plane's opposite has its pattern, and so is alike. */
export function mostLike(layer, planes) {
  const own = vectorOf(layer);
  const likeness = new Map(planes.map((plane) => [plane, Math.abs(dot(own, vectorOf(plane)))]));
  return planes.toSorted((a, b) => likeness.get(b) - likeness.get(a));
}

/** Order the planes so that each is followed by the most similar of those that remain. */
export function chained(planes) {
  const chain = planes.slice(0, 1);
  let rest = planes.slice(1);
  while (rest.length) {
    const [next, ...others] = mostLike(chain.at(-1), rest);
    chain.push(next);
    rest = others;
  }
  return chain;
}

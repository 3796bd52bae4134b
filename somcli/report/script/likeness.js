// How alike two planes are: the correlation of their values over the units.

import { sum } from "./data.js";

const standardized = new Map();

/** With mean 0 and length 1. Blank units count as the mean. */
function unitVector(layer) {
  if (!standardized.has(layer)) {
    const known = layer.values.filter((value) => !Number.isNaN(value));
    const mean = sum(known) / known.length;
    const centred = Float64Array.from(layer.values, (value) => value - mean || 0);
    const length = Math.sqrt(sum(centred.map((value) => value ** 2))) || 1;
    standardized.set(layer, centred.map((value) => value / length));
  }
  return standardized.get(layer);
}

export function correlation(first, second) {
  const [a, b] = [unitVector(first), unitVector(second)];
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

/** The most like `layer` first. A plane's opposite has its pattern, and so counts as alike. */
export function mostLike(layer, planes) {
  const likeness = new Map(planes.map((plane) => [plane, Math.abs(correlation(layer, plane))]));
  return planes.toSorted((a, b) => likeness.get(b) - likeness.get(a));
}

/** Each plane is followed by the most like it of those that remain. */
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

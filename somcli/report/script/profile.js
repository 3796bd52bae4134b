// How a selection differs from all rows.

import { cell, columns, labels, rowColumn, rows, sum, superclasses } from "./data.js";
import { rowsOf } from "./listing.js";
import { superclassColor, superclassTitle } from "./names.js";

const ownValues = new Map(
  rows.columns.filter(({ role, cells }) =>
    ["feature", "described"].includes(role) && cells.length === rows.ids.length
  ).map((own) => [own.title, own]),
);

/** A class or a group shares its units with other rows, so only rows' own values are exact. */
export const isEstimated = ({ wholeUnits }) =>
  !wholeUnits && !columns.every(({ variable }) => ownValues.has(variable));

function meanOfRows(chosen, { variable, level }) {
  const own = ownValues.get(variable);
  let [total, observed] = [0, 0];
  for (const row of chosen) {
    const value = cell(own, row);
    if (value === null) continue;
    total += level === null ? value : Number(value === level);
    observed++;
  }
  return total / observed;
}

function meanOfUnits({ kind, keys, units, wholeUnits, weights }, column) {
  if (kind === "superclass" && keys.length === 1) return column.superclassMeans[keys[0] - 1];
  const counts = wholeUnits ? column.counts : weights;
  let [total, observed] = [0, 0];
  for (const unit of units) {
    if (Number.isNaN(column.means[unit])) continue;
    // Summing departures keeps the digits of values that lie far from zero.
    total += (column.means[unit] - column.mean) * counts[unit];
    observed += counts[unit];
  }
  if (observed) return column.mean + total / observed;
  // With no rows at all, the weights say what would lie here.
  if (column.role !== "feature" || column.transformed || sum(weights)) return NaN;
  return sum(units.map((unit) => column.plane[unit])) / units.length;
}

/** A line { column, mean, deviations } for each variable, the most unusual first. */
export function profileOf(selection) {
  const lines = new Map();
  const chosen = selection.wholeUnits || isEstimated(selection) ? null : rowsOf(selection);
  for (const column of columns) {
    const mean = chosen ? meanOfRows(chosen, column) : meanOfUnits(selection, column);
    const line = { column, mean, deviations: (mean - column.mean) / column.deviation || 0 };
    // A categorical variable is told by the level that the selection has most in excess.
    const rival = lines.get(column.variable);
    const key = column.level === null ? column : column.variable;
    if (column.level === null || !rival || mean - column.mean > rival.mean - rival.column.mean) {
      lines.set(key, line);
    }
  }
  return [...lines.values()].sort((a, b) => Math.abs(b.deviations) - Math.abs(a.deviations));
}

function shares(counts, describe) {
  const total = sum([...counts.values()]);
  return [...counts].sort((a, b) => b[1] - a[1])
    .map(([key, n]) => ({ ...describe(key), share: n / total }));
}

const add = (counts, key, n) => n && counts.set(key, (counts.get(key) ?? 0) + n);

/** Its rows by superclass, as { title, color, share }, the commonest first. */
export function superclassMix({ units, weights }) {
  const counts = new Map();
  for (const unit of units) add(counts, superclasses.ofUnits[unit], weights[unit] || 1e-9);
  return shares(counts, (n) => ({ title: superclassTitle(n), color: superclassColor(n) }));
}

const classColors = new Map(labels?.classes.map(({ name, color }) => [name, color]));

/** Likewise by label, of its rows in the page. */
export function labelMix(selection) {
  const column = rowColumn("label");
  const byCode = new Uint32Array(column.names.length);
  for (const row of rowsOf(selection)) if (column.cells[row] >= 0) byCode[column.cells[row]]++;
  const counts = new Map();
  byCode.forEach((n, code) => add(counts, column.names[code], n));
  return shares(counts, (name) => ({ title: name, color: classColors.get(name) ?? "#8a9099" }));
}

// How a selection differs from all rows.

import { cell, columns, labels, rowColumn, rows, sum, superclasses } from "./data.js";
import { rowsOf } from "./listing.js";
import { superclassColor, superclassTitle } from "./names.js";

const ownValues = new Map(
  rows.columns.filter(({ role, cells }) =>
    ["feature", "described"].includes(role) && cells.length === rows.ids.length
  ).map((own) => [own.title, own]),
);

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

function meanOfUnits({ units, weights }, { plane, counts, mean }) {
  // With no rows at all, the planes hold weights.
  const used = sum(weights) ? (unit) => counts[unit] : () => 1;
  let [total, observed] = [0, 0];
  for (const unit of units) {
    if (!used(unit)) continue;
    // Summing departures keeps the digits of values that lie far from zero.
    total += (plane[unit] - mean) * used(unit);
    observed += used(unit);
  }
  // A single unit's number is taken as it is, so that it rounds as on the map.
  return units.length === 1 ? plane[units[0]] : mean + total / observed;
}

/**
 * Return { column, mean, deviations } for each variable that is known, the most unusual first.
 * A class or a group shares its units with other rows, so it needs its rows' own values.
 */
export function profileOf(selection) {
  const lines = new Map();
  const chosen = selection.wholeUnits ? null : rowsOf(selection);
  for (const column of columns) {
    if (chosen && !ownValues.has(column.variable)) continue;
    const mean = chosen ? meanOfRows(chosen, column) : meanOfUnits(selection, column);
    if (Number.isNaN(mean)) continue;
    const line = { column, mean, deviations: (mean - column.mean) / column.deviation || 0 };
    // A categorical variable is shown by the level that the selection has most in excess.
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
    .map(([key, n]) => ({ ...describe(key), n, share: n / total }));
}

const add = (counts, key, n) => n && counts.set(key, (counts.get(key) ?? 0) + n);

/** Count a selection's rows, or else its units, by superclass, the commonest first. */
export function superclassMix({ units, weights }) {
  const counts = new Map();
  const hasRows = sum(weights) > 0;
  for (const unit of units) add(counts, superclasses.ofUnits[unit], hasRows ? weights[unit] : 1);
  return shares(counts, (n) => ({ title: superclassTitle(n), color: superclassColor(n) }));
}

const classColors = new Map(labels?.classes.map(({ name, color }) => [name, color]));

/** Count a selection's rows in the page by label, the commonest first. */
export function labelMix(selection) {
  const column = rowColumn("label");
  const byCode = new Uint32Array(column.names.length);
  for (const row of rowsOf(selection)) if (column.cells[row] >= 0) byCode[column.cells[row]]++;
  const counts = new Map();
  byCode.forEach((n, code) => add(counts, column.names[code], n));
  return shares(counts, (name) => ({ title: name, color: classColors.get(name) ?? "#8a9099" }));
}

// Unpacking the data that somcli/report/explorer.py put into the page.

import { otherK } from "./level.js";

const data = JSON.parse(document.getElementById("data").textContent);

export const { title, grid, hits, neighborDistance, unitColors, labels } = data;
export const superclasses = otherK ? data.levels[otherK] : data.superclasses;

/** A unit's `mass` is the weight of its training rows. Without weights, that is their number. */
export const weighted = data.masses !== null;
export const mass = data.masses ?? hits;

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** Unpack the numbers from `packing.indices`. */
function indices({ bits, bytes }) {
  return new { 8: Int8Array, 16: Int16Array, 32: Int32Array }[bits](bytesOf(bytes).buffer);
}

/** Unpack the columns of a matrix from `packing.packed`. */
function unpacked({ lows, spans, shares }) {
  const all = new Float32Array(bytesOf(shares).buffer);
  const length = all.length / lows.length;
  return lows.map((low, column) => {
    const values = new Float64Array(length);
    for (let i = 0; i < length; i++) values[i] = low + spans[column] * all[column * length + i];
    return values;
  });
}

const [planes, counts] = [data.columns.planes, data.columns.counts].map(unpacked);

/**
 * These are the features and described columns. A `plane` has each unit's mean of training rows
 * whose mass is `counts`. An empty unit has its weight instead, if that is in the same units.
 */
export const columns = data.columns.facts.map((facts, at) => ({
  ...facts,
  plane: planes[at],
  counts: facts.counts === null ? mass : counts[facts.counts],
}));

export const pictures = data.pictures.map((picture) => ({
  ...picture,
  levels: bytesOf(picture.levels),
}));

export const rows = {
  ...data.rows,
  units: indices(data.rows.units),
  timeRanks: data.rows.timeRanks && indices(data.rows.timeRanks),
  columns: data.rows.columns.map((column) =>
    column.names ? { ...column, cells: indices(column.cells) } : column
  ),
  filters: Object.entries(data.rows.filters).map(([key, passing]) => [key, indices(passing)]),
};

export const units = [...hits.keys()];
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const trainingMass = sum(mass);
export const sampled = rows.ids.length < rows.total;

/** Return the first column of the table of rows that has this role. */
export const rowColumn = (role) => rows.columns.find((column) => column.role === role);

/** Return a cell of that table: text, a number, or null where there is none. */
export function cell({ names, cells }, row) {
  return (names ? names[cells[row]] : cells[row]) ?? null;
}

export const rowName = (row) => (rows.named ? rows.ids[row] : `Row ${rows.ids[row]}`);

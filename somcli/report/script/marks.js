// What every map shows over its cells: the selection, found rows and paths.

import { INK } from "./colors.js";
import { cell, rowColumn, rows } from "./data.js";
import { element } from "./dom.js";
import { cellOf, centres, distance, HEIGHT, outlineOf, WIDTH } from "./grid.js";
import { foundUnits, LISTED_BY, openRow, paths } from "./listing.js";
import { Pen } from "./pen.js";
import { selected } from "./selection.js";
import { derived, state } from "./state.js";

const SELECTED = "#d6002a";
const PATH_COLORS = [INK, "#b3003c", "#005f96", "#8a4b00", "#5b2a9d", "#00664a"];

export const MARKED_BY = [...LISTED_BY, "row", "paths"];
export const pathColor = (at) => PATH_COLORS[at % PATH_COLORS.length];

const canvases = new Map();
const upToDate = derived(MARKED_BY, () => new Set());

/** Return a canvas with the marks. Maps of one size share it, so it is drawn once for all. */
export function marksFor(step, density, detailed) {
  const key = `${step} ${density}`;
  if (!canvases.has(detailed)) canvases.set(detailed, { canvas: element("canvas") });
  const kept = canvases.get(detailed);
  if (kept.key !== key || !upToDate().has(kept)) {
    paintMarks(new Pen(kept.canvas, step, density), detailed);
    kept.key = key;
    upToDate().add(kept);
  }
  return kept.canvas;
}

function paintMarks(pen, detailed) {
  const thick = pen.lineWidth(detailed);

  const chosen = selected()?.units;
  const stops = paths().flatMap((path) => path.rows.map((row) => rows.units[row]));
  // One unit is outlined only, so that it can be compared with those around it.
  if (stops.length || (chosen && chosen.length !== 1)) {
    const outside = outlineOf([...new Set([...chosen ?? [], ...stops])]);
    outside.rect(0, 0, WIDTH, HEIGHT);
    pen.fill(outside, "rgb(255 255 255 / 66%)", "evenodd");
  }
  const isPathOnly = stops.length && selected()?.kind === "group";
  if (chosen && !isPathOnly) pen.haloed(outlineOf(chosen), SELECTED, thick);

  const radius = Math.max(2, 0.44 * pen.step);
  pen.haloed(pen.discs(foundUnits().map((unit) => centres[unit]), radius), INK, 0.7 * thick);
  paths().forEach((path, at) => drawPath(pen, path.rows, pathColor(at), thick, detailed));
  if (openRow() !== null) {
    pen.haloed(
      pen.discs([centres[rows.units[openRow()]]], Math.max(4, radius)),
      SELECTED,
      1.2 * thick,
    );
  }
}

function drawPath(pen, ordered, color, thick, detailed) {
  const stops = ordered.filter((row, i) => !i || rows.units[row] !== rows.units[ordered[i - 1]]);
  const places = stops.map((row) => centres[rows.units[row]]);
  const line = new Path2D();
  places.slice(1).forEach((to, i) => addArrow(line, places[i], to, (3.4 * thick) / pen.step));
  pen.haloed(line, color, 0.8 * thick);
  pen.fill(pen.discs(places, 1.4 * thick), color);
  pen.fill(pen.discs([places[0]], 2.4 * thick), color);
  if (!detailed) return;

  // Write the first and last times, and then as many others as have room.
  const written = [];
  for (const row of [ordered[0], ordered.at(-1), ...stops]) {
    const text = cell(rowColumn("time"), row) ?? "";
    const [half, line] = [pen.widthOf(text, 11, 600) / 2 / pen.step, 13 / pen.step];
    const [x, y] = centres[rows.units[row]];
    const place = [Math.max(half, Math.min(WIDTH - half, x)), y + (y < 1.6 * line ? line : -line)];
    const covers = ([u, v]) => Math.abs(u - place[0]) < 2.2 * half && Math.abs(v - place[1]) < line;
    if (written.some(covers)) continue;
    written.push(place);
    pen.write(text, place, 11, color, { weight: 600, halo: true });
  }
}

function addArrow(path, from, to, size) {
  const [dx, dy] = [0, 1].map((axis) => ((to[axis] - from[axis]) / distance(from, to)) * size);
  const [x, y] = [0, 1].map((axis) => 0.4 * from[axis] + 0.6 * to[axis]);
  path.moveTo(from[0], from[1]);
  path.lineTo(to[0], to[1]);
  path.moveTo(x - dx - 0.6 * dy, y - dy + 0.6 * dx);
  path.lineTo(x, y);
  path.lineTo(x - dx + 0.6 * dy, y - dy - 0.6 * dx);
}

/** Paint what follows the pointer. This is drawn afresh on each map. */
export function paintPointer(pen) {
  if (state.pointed !== null) pen.haloed(cellOf(state.pointed), INK, 1.6);
  if (!state.lasso) return;
  const line = new Path2D();
  for (const [x, y] of state.lasso) line.lineTo(x, y);
  line.closePath();
  pen.haloed(line, INK, 1.2);
}

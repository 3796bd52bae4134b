// Painting a layer: the cells, and what is written or pictured on them.

import { badgePlaces } from "./badges.js";
import { INK, inkOn } from "./colors.js";
import { hits, superclasses, units } from "./data.js";
import { element } from "./dom.js";
import { bordersOf, cellOf, centres, INNER_SQUARE } from "./grid.js";
import { paths } from "./listing.js";
import { aspectOf, ofUnit, painted } from "./pictures.js";
import { derived, state } from "./state.js";

const LEAST_TYPE = 8;
const borders = derived([], () => bordersOf(superclasses.ofUnits));
const badges = derived([], badgePlaces);

/** Paint the cells. `detailed` adds text, superclasses' numbers and the marks of empty units. */
export function paintCells(pen, layer, detailed) {
  colorCells(pen, layer, detailed);
  if (layer.picture) drawPictures(pen, layer.picture);
  if (superclasses && state.borders) pen.haloed(borders(), INK, 0.75 * pen.lineWidth(detailed));
  if (!detailed) return;
  // Text would be lost under a path and its times.
  const written = layer.lines && !paths().length && writeLines(pen, layer);
  markEmptyUnits(pen, written || layer.picture ? 0.37 : 0);
  if (layer.badges && !paths().length) drawBadges(pen);
}

function colorCells(pen, layer, detailed) {
  // Small cells get no seam, which would outweigh their colour.
  const seam = detailed && pen.step > 12 && (layer.picture ? "#dfe3e8" : "#ffffff");
  for (const unit of units) {
    const color = layer.color(unit);
    if (pen.step < 3) {
      // The cell is too small to show a shape, and squares are far faster.
      pen.context.fillStyle = color;
      pen.context.fillRect(centres[unit][0] - 0.5, centres[unit][1] - 0.5, 1.4, 1.4);
      continue;
    }
    const cell = cellOf(unit);
    pen.fill(cell, color);
    pen.stroke(cell, seam || color, 1);
  }
}

function drawPictures(pen, picture) {
  const aspect = aspectOf(picture);
  // A flat picture may be wider than the inner square, up to the cell's own width.
  const width = 0.94 *
    Math.min(aspect * INNER_SQUARE, 1, INNER_SQUARE * Math.max(1, aspect ** 0.6));
  const height = width / aspect;
  const tile = element("canvas");
  centres.forEach(([x, y], unit) => {
    painted(picture, ofUnit(picture, unit), tile);
    pen.context.drawImage(tile, x - width / 2, y - height / 2, width, height);
  });
}

/** Write the layer's text on its cells, and return whether there was room. */
function writeLines(pen, layer) {
  if (pen.step < 1.5 * LEAST_TYPE) return false;
  const [room, all] = [0.88 * pen.step, units.map(layer.lines)];
  const widest = Math.max(...[...new Set(all.flat())].map((text) => pen.widthOf(text, 10) / 10));
  const least = Math.max(LEAST_TYPE, Math.min(10, pen.step / 5));
  const size = Math.max(least, Math.min(14, 0.55 * pen.step, room / widest));
  // Part of a name still tells something, but part of a number misleads.
  if (size * widest > room + 0.01 && (layer.values || pen.step < 20)) return false;

  const spacing = (1.15 * size) / pen.step;
  const most = Math.max(1, Math.floor(0.72 / spacing));
  all.forEach((lines, unit) => {
    const kept = lines.length > most ? lines.slice(0, most - 1) : lines;
    const shown = kept === lines ? lines : [...kept, `+${lines.length - kept.length}`];
    const [x, y] = centres[unit];
    shown.forEach((text, line) => {
      const place = [x, y + (line - (shown.length - 1) / 2) * spacing];
      pen.write(shortened(pen, text, size), place, size, inkOn(layer.color(unit)));
    });
  });
  return true;
}

function shortened(pen, text, size) {
  const fits = (shown) => pen.widthOf(shown, size) <= 0.9 * pen.step;
  if (fits(text)) return text;
  const letters = [...text].slice(0, 30);
  while (letters.length > 1 && !fits(`${letters.join("")}.`)) letters.pop();
  return `${letters.join("").trim()}.`;
}

function markEmptyUnits(pen, lowered) {
  const places = centres.filter((_, unit) => !hits[unit]).map(([x, y]) => [x, y + lowered]);
  const dots = pen.discs(places, Math.min(3.5, pen.step * (lowered ? 0.07 : 0.14)));
  pen.fill(dots, "#fff");
  pen.stroke(dots, INK, Math.min(1, pen.step / 30));
}

function drawBadges(pen) {
  for (const { superclass, unit, room } of badges()) {
    const radius = Math.min(13, room * pen.step);
    if (radius < 6) continue;
    pen.fill(pen.discs([centres[unit]], radius), "#fff");
    pen.write(superclass, centres[unit], radius * 1.15, INK, { weight: 600 });
  }
}

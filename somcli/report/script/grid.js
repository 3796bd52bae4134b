// The shape of the map. Lengths are in grid steps, as in somcli/core/grid.py.

import { grid, units } from "./data.js";

const { rows, cols, hexagonal, toroidal } = grid;
const MARGIN = 0.12;
const SIDES = hexagonal ? 6 : 4;
const RADIUS = 0.5 / Math.cos(Math.PI / SIDES);
const ROW_SPACING = hexagonal ? Math.sqrt(3) / 2 : 1;
const LEFT = MARGIN + 0.5;
const TOP = MARGIN + (hexagonal ? RADIUS : 0.5);
const CORNERS = Array.from({ length: SIDES }, (_, corner) => {
  const angle = (2 * Math.PI * (corner + 0.5)) / SIDES;
  return [RADIUS * Math.cos(angle), RADIUS * Math.sin(angle)];
});

export const WIDTH = 2 * LEFT + cols - 1 + (hexagonal ? 0.5 : 0);
export const HEIGHT = 2 * TOP + (rows - 1) * ROW_SPACING;
/** This is the side of the largest upright square in a cell. */
export const INNER_SQUARE = hexagonal ? Math.sqrt(3) - 1 : 1;

const shift = (row) => (hexagonal && row % 2 === 0 ? 0.5 : 0);
const centreAt = (row, col) => [LEFT + col + shift(row), TOP + row * ROW_SPACING];

export const placeOf = (unit) => [Math.floor(unit / cols), unit % cols];
export const centres = units.map((unit) => centreAt(Math.floor(unit / cols), unit % cols));
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function unitIn(row, col, wrap) {
  if (wrap) return ((row + rows) % rows) * cols + ((col + cols) % cols);
  return row >= 0 && row < rows && col >= 0 && col < cols ? row * cols + col : null;
}

/** Return the unit whose cell holds this point, or null beyond the edge. */
export function unitAt(point, wrap = false) {
  const [x, y] = point;
  const [above, below] = [Math.floor, Math.ceil].map((round) => {
    const row = round((y - TOP) / ROW_SPACING);
    const col = Math.round(x - LEFT - shift(row));
    return { row, col, away: distance(point, centreAt(row, col)) };
  });
  const { row, col } = above.away <= below.away ? above : below;
  return unitIn(row, col, wrap);
}

/** Return the unit some rows down and columns across. A torus has no edge to stop at. */
export function moved(unit, [down, across]) {
  const [row, col] = placeOf(unit);
  return unitIn(row + down, col + across, toroidal) ?? unit;
}

function acrossSides(wrap) {
  return centres.map(([x, y]) =>
    CORNERS.map(([x1, y1], side) => {
      const [x2, y2] = CORNERS.at(side - 1);
      return unitAt([x + x1 + x2, y + y1 + y2], wrap);
    })
  );
}

/** Each unit has an entry for each of its sides: the unit drawn beyond it, or null. */
export const beside = acrossSides(false);
const neighbors = toroidal ? acrossSides(true) : beside;

export function cellOf(unit) {
  const path = new Path2D();
  const [x, y] = centres[unit];
  for (const [dx, dy] of CORNERS) path.lineTo(x + dx, y + dy);
  path.closePath();
  return path;
}

/** Return the sides [from, to], clockwise around their unit, where `divides(unit, other)`. */
function sidesWhere(chosen, beyond, divides) {
  const sides = [];
  for (const unit of chosen) {
    const [x, y] = centres[unit];
    const corner = (at) => [x + CORNERS.at(at)[0], y + CORNERS.at(at)[1]];
    beyond[unit].forEach((other, at) =>
      divides(unit, other) && sides.push([corner(at - 1), corner(at)])
    );
  }
  return sides;
}

/** Return closed loops around these units, which fill far faster than all their cells would. */
export function outlineOf(chosen) {
  const inside = new Set(chosen);
  // Corners lie on a lattice, so whole numbers name them.
  const name = (corner) =>
    `${Math.round(2 * (corner[0] - LEFT))} ${Math.round((6 * (corner[1] - TOP)) / ROW_SPACING)}`;
  const onward = new Map();
  const sides = sidesWhere(chosen, beside, (_, other) => !inside.has(other));
  for (const [from, to] of sides) onward.set(name(from), [...onward.get(name(from)) ?? [], to]);

  const path = new Path2D();
  const after = (corner) => onward.get(name(corner)).pop();
  for (const [start] of sides) {
    if (!onward.get(name(start)).length) continue;
    path.moveTo(start[0], start[1]);
    for (let to = after(start); to; to = after(to)) path.lineTo(to[0], to[1]);
    path.closePath();
  }
  return path;
}

/** Return the sides between units of different classes, also across a torus' seam. */
export function bordersOf(classes) {
  const path = new Path2D();
  const divides = (a, b) => b !== null && classes[a] !== classes[b];
  for (const [from, to] of sidesWhere(units, neighbors, divides)) {
    path.moveTo(from[0], from[1]);
    path.lineTo(to[0], to[1]);
  }
  return path;
}

/** Return the units whose centres lie inside a polygon, by the even-odd rule. */
export function unitsInside(polygon) {
  return units.filter((unit) => {
    const [x, y] = centres[unit];
    let inside = false;
    polygon.forEach(([x1, y1], i) => {
      const [x2, y2] = polygon.at(i - 1);
      if (y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) inside = !inside;
    });
    return inside;
  });
}

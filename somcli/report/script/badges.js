// Placing each superclass's number on the map, clear of borders and of empty units.

import { hits, sum, superclasses, units } from "./data.js";
import { beside, centres, distance } from "./grid.js";

/** Return { superclass, unit, room } for each patch. `room` is a radius, in grid steps. */
export function badgePlaces() {
  const of = superclasses.ofUnits;
  const mates = (unit) => beside[unit].filter((other) => other !== null && of[other] === of[unit]);
  const isClear = (unit) =>
    hits[unit] && mates(unit).filter((mate) => hits[mate]).length === beside[unit].length;
  const depth = stepsFrom(units.filter((unit) => !isClear(unit)), mates);

  const [places, seen] = [[], new Set()];
  for (const first of units) {
    if (seen.has(first)) continue;
    const piece = [...stepsFrom([first], mates).keys()];
    piece.forEach((unit) => seen.add(unit));
    const middle = [0, 1].map((axis) =>
      sum(piece.map((unit) => centres[unit][axis])) / piece.length
    );
    const offCentre = (unit) => distance(centres[unit], middle);
    const [unit] = piece.filter((unit) => hits[unit])
      .sort((a, b) => depth.get(b) - depth.get(a) || offCentre(a) - offCentre(b));
    if (unit === undefined) continue;
    places.push({ superclass: of[unit], unit, room: 0.42 + 0.85 * depth.get(unit) });
  }
  return places;
}

/** Return each unit that can be reached, with its steps from the nearest start. */
function stepsFrom(starts, next) {
  const steps = new Map(starts.map((unit) => [unit, 0]));
  for (const [unit, taken] of steps) {
    for (const other of next(unit)) if (!steps.has(other)) steps.set(other, taken + 1);
  }
  return steps;
}

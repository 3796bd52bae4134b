// Rows that are pictures or gridded fields.

import { LEVELS, ramps } from "./colors.js";
import { sum } from "./data.js";
import { element } from "./dom.js";

const MASKED = [190, 194, 200];
const WIDEST = 2.5;

/** Return width over height. A thin strip is stretched, or nothing could be seen in it. */
export const aspectOf = ({ width, height }) =>
  Math.max(1 / WIDEST, Math.min(WIDEST, width / height));

export function ofUnit({ width, height, levels }, unit) {
  return levels.subarray(unit * width * height, (unit + 1) * width * height);
}

/** Return the units' pictures, averaged with these weights. */
export function averaged(picture, weights) {
  const totals = new Float64Array(picture.width * picture.height);
  weights.forEach((weight, unit) => {
    if (!weight) return;
    const levels = ofUnit(picture, unit);
    for (let i = 0; i < totals.length; i++) totals[i] += weight * levels[i];
  });
  const all = sum(weights);
  return totals.map((total) => Math.round(total / all));
}

/** Paint a picture on a canvas. Levels past the ramp's end are masked cells, such as land. */
export function painted(picture, levels, canvas = element("canvas.picture")) {
  const { width, height, scale } = picture;
  const image = new ImageData(width, height);
  levels.forEach((level, i) => {
    image.data.set(level < LEVELS ? ramps[scale.ramp][level] : MASKED, 4 * i);
    image.data[4 * i + 3] = 255;
  });
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
  canvas.style.aspectRatio = aspectOf(picture);
  return canvas;
}

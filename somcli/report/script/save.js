// The large map as it stands, with its title and key, as a PNG file.

import { paintCells } from "./cells.js";
import { INK, QUIET, stopsOf } from "./colors.js";
import { title } from "./data.js";
import { byId, download, element } from "./dom.js";
import { HEIGHT, WIDTH } from "./grid.js";
import { endsOf, shownLayer } from "./layers.js";
import { openRow, paths } from "./listing.js";
import { marksFor, pathColor } from "./marks.js";
import { font, Pen } from "./pen.js";
import { titleOf } from "./selection.js";
import { state } from "./state.js";
import { fileName, knownAs } from "./wording.js";

const [INNER, MARGIN, LINE, DENSITY] = [760, 24, 22, 2];

export function saveMap() {
  const layer = shownLayer();
  const step = Math.min(INNER / WIDTH, INNER / HEIGHT, 140);
  const map = new Pen(element("canvas"), step, DENSITY);
  paintCells(map, layer, true);
  map.overlay(marksFor(step, DENSITY, true));

  // The first pass only finds the height.
  const canvas = element("canvas");
  const context = canvas.getContext("2d");
  const height = compose(context, layer, map);
  Object.assign(canvas, { width: (INNER + 2 * MARGIN) * DENSITY, height: height * DENSITY });
  context.fillStyle = "#fff";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(DENSITY, DENSITY);
  compose(context, layer, map);
  const drawn = paths().map(({ name }) => name).join(", ");
  const name = fileName(layer.title, "png", drawn, openRow() !== null && knownAs(openRow()));
  canvas.toBlob((png) => download(png, name));
}

/** Draw from top to bottom, and return the height. */
function compose(context, layer, map) {
  let top = MARGIN;
  context.textBaseline = "middle";

  /** Lay out pieces { text, color } as words on lines. A colour gives its piece a swatch. */
  function flow(pieces, type, ink, space) {
    let left = 0;
    context.font = type;
    for (const { text, color } of pieces) {
      const indent = color ? 18 : 0;
      const width = Math.min(INNER, indent + context.measureText(text).width);
      if (left + width > INNER) [left, top] = [0, top + LINE];
      context.fillStyle = color ?? ink;
      if (color) context.fillRect(MARGIN + left, top + LINE / 2 - 7, 12, 12);
      context.fillStyle = ink;
      context.fillText(text, MARGIN + left + indent, top + LINE / 2, INNER - indent);
      left += width + space;
    }
    if (pieces.length) top += LINE + 4;
  }
  const words = (text) => text.split(" ").filter(Boolean).map((word) => ({ text: word }));

  flow(words(`${title}: ${layer.title}`), font(19, 600), INK, 6);
  if (state.selection) flow(words(`Selected: ${titleOf(state.selection)}`), font(14), INK, 4);

  const [width, height] = [WIDTH * map.step, HEIGHT * map.step];
  context.drawImage(map.canvas, MARGIN + (INNER - width) / 2, top, width, height);
  top += height + 10;

  if (layer.scale) {
    drawScale(context, layer, top + LINE / 2);
    top += LINE + 4;
  }
  const swatches = [
    ...(layer.swatches?.() ?? []).map(({ title, color }) => ({ text: title, color })),
    ...paths().map(({ name }, at) => ({ text: `Path of ${name}`, color: pathColor(at) })),
  ];
  flow(swatches, font(14), INK, 18);
  flow(words(byId("caption").textContent), font(13), QUIET, 4);
  return top + MARGIN / 2;
}

function drawScale(context, layer, middle) {
  const [left, right] = [0.3, 0.7].map((share) => MARGIN + share * INNER);
  const gradient = context.createLinearGradient(left, 0, right, 0);
  const stops = stopsOf(layer.scale.ramp);
  stops.forEach((color, at) => gradient.addColorStop(at / (stops.length - 1), color));
  context.fillStyle = gradient;
  context.fillRect(left, middle - 6, right - left, 12);
  const [low, high] = endsOf(layer);
  Object.assign(context, { font: font(14), fillStyle: INK });
  context.fillText(low, left - 10 - context.measureText(low).width, middle);
  context.fillText(high, right + 10, middle);
}

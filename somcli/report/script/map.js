// The large map, with its key, the line under it and its keyboard.

import { adds, clear, dropPath, pick, select } from "./actions.js";
import { colorBar, rangeOn } from "./bar.js";
import { Board, DRAWN_BY } from "./board.js";
import { grid, hits, pictures, rows, sampled } from "./data.js";
import { byId, element, fill, isolated, swatch } from "./dom.js";
import { HEIGHT, moved, WIDTH } from "./grid.js";
import { shownLayer } from "./layers.js";
import { openRow, paths } from "./listing.js";
import { MARKED_BY, pathColor } from "./marks.js";
import { isSelected, ofUnits, selected, soleUnit } from "./selection.js";
import { isSheet } from "./sheet.js";
import { follow, state } from "./state.js";
import { ringNotes } from "./wording.js";

const LARGEST_STEP = pictures.length ? 220 : 110;
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const board = new Board(byId("map"), true);
let step = null;

function draw() {
  const screen = document.documentElement.clientHeight;
  // The whole map must fit above the sheet.
  const height = isSheet() ? 0.58 * screen : Math.max(340, 0.64 * screen);
  step ??= Math.min(byId("stage").clientWidth / WIDTH, height / HEIGHT, LARGEST_STEP);
  board.frame.style.width = `${step * WIDTH}px`;
  board.draw(shownLayer(), step);
}
follow([...DRAWN_BY, "layer"], draw);
addEventListener("resize", () => {
  step = null;
  draw();
});

follow([...DRAWN_BY, "layer", "names"], () => {
  const unit = state.pointed ?? soleUnit() ?? rows.units[openRow()];
  const text = unit === undefined ? "" : shownLayer().text(unit);
  fill(byId("readout"), unit !== undefined && `Unit ${unit}`, text && ": ", isolated(text));
});

follow([...MARKED_BY, "layer"], () => {
  const notes = [
    shownLayer().caption,
    grid.toroidal && "Opposite edges are joined.",
    hits.includes(0) && "A dot marks a unit with no training rows.",
    ...ringNotes(),
  ];
  byId("caption").textContent = notes.filter(Boolean).join(" ");
});

follow(MARKED_BY, () => {
  function chip({ name }, at) {
    const properties = { onclick: () => dropPath(name), ariaLabel: `Remove the path of ${name}` };
    return element("button.chip", properties, swatch(pathColor(at)), isolated(name));
  }
  const title = `Path through time${sampled ? ", of sampled rows" : ""}:`;
  fill(byId("paths"), title, paths().map(chip));
  byId("path-key").hidden = !paths().length;
});

let showKey;
follow(["layer", "names"], () => {
  const layer = shownLayer();
  showKey = layer.scale ? scaleKey(layer) : swatchKey(layer.swatches?.() ?? []);
});
follow(["layer", "names", "selection"], () => showKey());

function swatchKey(swatches) {
  const buttons = swatches.map(({ kind, keys, title, color }) => {
    const onclick = (event) => pick(kind, keys, adds(event));
    return element("button.chip", { onclick }, swatch(color), isolated(title));
  });
  fill(byId("key"), buttons);
  return () =>
    swatches.forEach(({ kind, keys }, at) => (buttons[at].ariaPressed = isSelected(kind, keys[0])));
}

function scaleKey(layer) {
  const bar = colorBar(layer);
  // Shares are shown, and so are typed, as percentages.
  const factor = layer.column && layer.column.level !== null ? 100 : 1;
  const scaled = (end, by) => end && String(Number((Number(end) * by).toPrecision(15)));
  function onchange() {
    const ends = inputs.map(({ value }) => scaled(value, 1 / factor));
    select(ends.some(Boolean) ? { kind: "range", keys: [layer.key, ...ends] } : null);
  }
  const inputs = ["Lowest value to select", "Highest value to select"].map((ariaLabel) =>
    element("input", { type: "number", step: "any", ariaLabel, onchange })
  );
  const typed = element("span.typed", {}, "Select from", inputs[0], "to", inputs[1]);
  fill(byId("key"), bar.node, Boolean(layer.values) && typed);
  return () => {
    bar.show();
    inputs.forEach((input, at) => (input.value = scaled(rangeOn(layer)?.[at] ?? "", factor)));
  };
}

board.frame.onkeydown = (event) => {
  if (event.key === "Escape") clear();
  if (!Object.hasOwn(MOVES, event.key) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const before = selected()?.units ?? [];
  const from = before.at(-1) ?? rows.units[openRow()];
  const unit = from === undefined ? 0 : moved(from, MOVES[event.key]);
  const kept = adds(event) ? before.filter((each) => each !== unit) : [];
  select(ofUnits([...kept, unit]), state.selection?.kind === "units", { pointed: null });
};

// A small map of every column, side by side. Only those near the screen are drawn.

import { colorBar } from "./bar.js";
import { Board, DRAWN_BY } from "./board.js";
import { rows } from "./data.js";
import { byId, element, fill, goToMap, isolated } from "./dom.js";
import { number, whole } from "./format.js";
import { HEIGHT, WIDTH } from "./grid.js";
import { layers, shownLayer } from "./layers.js";
import { chained, correlation, mostLike } from "./likeness.js";
import { openRow } from "./listing.js";
import { soleUnit } from "./selection.js";
import { derived, follow, state, update } from "./state.js";

const AT_FIRST = 36;
const SIDE = 170;
const STEP = Math.min(SIDE / WIDTH, SIDE / HEIGHT);

const ofColumns = [...layers.values()].filter(({ column }) => column);
const inChain = derived([], () => chained(ofColumns));
/** Return the large map's layer if it has numbers, and otherwise the first plane. */
const reference = () => (shownLayer().values ? shownLayer() : ofColumns[0]);
const ORDERS = new Map([
  ["chain", inChain],
  ["shown", () => mostLike(reference(), ofColumns)],
  [
    "name",
    () => ofColumns.toSorted((a, b) => a.title.localeCompare(b.title, "en", { numeric: true })),
  ],
]);

const planes = new Map();
const onScreen = new Set();
let shown = [];
let expanded = false;

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    const plane = shown.find(({ node }) => node === target);
    if (!plane) continue;
    onScreen[isIntersecting ? "add" : "delete"](plane);
    if (isIntersecting) draw(plane);
  }
}, { rootMargin: "2000px" });

function planeOf(layer) {
  if (planes.has(layer)) return planes.get(layer);
  function onclick() {
    update({ layer: layer.key });
    goToMap();
  }
  const title = `Show ${layer.title} on the large map`;
  const heading = element("button.link", { onclick, title }, isolated(layer.title));
  const [note, bar] = [element("span.note"), colorBar(layer)];
  const frame = element("div.board", { role: "img", ariaLabel: `Map of ${layer.title}` });
  frame.style.maxWidth = `${STEP * WIDTH}px`;
  const node = element(
    "figure.plane",
    {},
    element("figcaption", {}, heading, note),
    frame,
    bar.node,
  );
  planes.set(layer, { layer, node, note, bar, board: new Board(frame, false) });
  return planes.get(layer);
}

function draw({ layer, board, bar, note }) {
  board.draw(layer, STEP);
  bar.show();
  const unit = state.pointed ?? soleUnit() ?? rows.units[openRow()];
  note.classList.toggle("value", unit !== undefined);
  note.textContent = unit === undefined ? remarkOn(layer) : layer.write(layer.values[unit]);
}

function remarkOn(layer) {
  if (state.planeOrder === "shown") return `r = ${number(correlation(reference(), layer), 0.99)}`;
  return layer.column.role === "feature" ? "" : layer.column.role;
}

function arrange() {
  const ordered = ORDERS.get(state.planeOrder)?.() ?? ofColumns;
  shown = ordered.slice(0, expanded || state.printing ? undefined : AT_FIRST).map(planeOf);
  fill(byId("planes"), shown.map(({ node }) => node));
  watcher.disconnect();
  onScreen.clear();
  for (const { node } of shown) watcher.observe(node);
  byId("plane-order").value = ORDERS.has(state.planeOrder) ? state.planeOrder : "";
  byId("like-shown").textContent = `Most like ${reference().title}`;
  byId("all-planes").hidden = shown.length === ordered.length;
  byId("all-planes").textContent = `Show all ${whole(ordered.length)}`;
}

follow(["planeOrder", "layer", "printing"], arrange);
follow(DRAWN_BY, () => (state.printing ? shown : onScreen).forEach(draw));

byId("plane-order").onchange = ({ target }) => update({ planeOrder: target.value });
byId("all-planes").onclick = () => {
  expanded = true;
  arrange();
  shown[AT_FIRST].node.querySelector("button").focus();
};

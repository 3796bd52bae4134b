// A layer's colour bar. Dragging along it selects the units in that range.

import { select } from "./actions.js";
import { stopsOf } from "./colors.js";
import { element } from "./dom.js";
import { placesFor } from "./format.js";
import { endsOf } from "./layers.js";
import { endsIn } from "./selection.js";
import { state } from "./state.js";

const CLICK_REACH = 0.05;

/** Return the ends of the selected range, if it is one of this layer. */
export function rangeOn(layer) {
  const [key, ...ends] = state.selection?.kind === "range" ? state.selection.keys : [];
  return key === layer.key ? ends : null;
}

/** Return the bar's `node`, and `show`, which marks the selected range on it. */
export function colorBar(layer) {
  const { low, high, ramp } = layer.scale;
  const chosen = element("span.range", { hidden: true });
  const colors = element("span.ramp", {}, chosen);
  colors.style.backgroundImage = `linear-gradient(90deg, ${stopsOf(ramp)})`;
  const [first, last] = endsOf(layer).map((end) => element("span", {}, end));
  if (layer.values && high > low) listen(colors, layer);

  const within = (end) => Math.max(0, Math.min(1, (end - low) / (high - low)));
  function show() {
    const ends = rangeOn(layer);
    chosen.hidden = !ends;
    if (!ends) return;
    const [from, to] = endsIn(ends).map(within);
    chosen.style.left = `${100 * from}%`;
    chosen.style.right = `${100 - 100 * to}%`;
  }
  return { node: element("div.bar", {}, first, colors, last), show };
}

function listen(colors, { key, openLow = "", scale: { low, high } }) {
  let start = null;
  const shareAt = ({ clientX }) => {
    const { left, width } = colors.getBoundingClientRect();
    return (clientX - left) / width;
  };
  // An end of the bar leaves the range open, so that it takes in the clipped units too.
  const endAt = (share) => {
    if (share <= 0.01 || share >= 0.99) return "";
    const value = low + share * (high - low);
    return String(Number(value.toFixed(Math.min(100, placesFor(value, high - low)))));
  };
  const choose = (a, b, amended) => {
    const [from, to] = [Math.min(a, b, 0.98), Math.max(a, b, 0.02)];
    select({ kind: "range", keys: [key, endAt(from) || openLow, endAt(to)] }, amended);
  };

  colors.classList.add("draggable");
  colors.onpointerdown = (event) => {
    start = { share: shareAt(event), dragged: false };
    colors.setPointerCapture(event.pointerId);
  };
  colors.onpointermove = (event) => {
    if (!start || (!start.dragged && Math.abs(shareAt(event) - start.share) < 0.02)) return;
    choose(start.share, shareAt(event), start.dragged);
    start.dragged = true;
  };
  colors.onpointerup = () => {
    if (start?.dragged === false) {
      choose(start.share - CLICK_REACH, start.share + CLICK_REACH, false);
    }
  };
  colors.onlostpointercapture = () => (start = null);
}

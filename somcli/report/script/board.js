// One map on the page, large or small, and what pointing, clicking and dragging on it do.

import { adds, pick, select } from "./actions.js";
import { paintCells } from "./cells.js";
import { element } from "./dom.js";
import { distance, HEIGHT, unitAt, unitsInside, WIDTH } from "./grid.js";
import { paths } from "./listing.js";
import { MARKED_BY, marksFor, paintPointer } from "./marks.js";
import { Pen } from "./pen.js";
import { ofUnits, selected } from "./selection.js";
import { state, update } from "./state.js";

const DRAG_PIXELS = 6;
const PRINT_DENSITY = 2.5;

export const DRAWN_BY = [...MARKED_BY, "borders", "pointed", "lasso", "printing"];

export class Board {
  /** Put two canvases in `frame`: the cells, which seldom change, under the marks, which do. */
  constructor(frame, detailed) {
    this.frame = frame;
    this.detailed = detailed;
    this.cells = element("canvas");
    this.marks = element("canvas");
    frame.append(this.cells, this.marks);
    frame.style.aspectRatio = WIDTH / HEIGHT;
    listen(frame);
  }

  draw(layer, step) {
    const density = state.printing ? PRINT_DENSITY : devicePixelRatio;
    const look = [layer.key, step, density, state.borders, this.detailed && paths().length > 0]
      .join();
    if (look !== this.look) paintCells(new Pen(this.cells, step, density), layer, this.detailed);
    this.look = look;
    const pen = new Pen(this.marks, step, density);
    pen.overlay(marksFor(step, density, this.detailed));
    paintPointer(pen);
  }
}

function listen(frame) {
  let drag = null;
  const placeOf = ({ clientX, clientY }) => {
    const { left, top, width, height } = frame.getBoundingClientRect();
    return [((clientX - left) / width) * WIDTH, ((clientY - top) / height) * HEIGHT];
  };

  frame.onpointerdown = (event) => {
    if (event.button) return;
    const kept = adds(event) ? selected()?.units ?? [] : [];
    drag = { start: [event.clientX, event.clientY], points: [placeOf(event)], kept };
    frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => {
    if (!drag) {
      const pointed = unitAt(placeOf(event));
      if (event.pointerType !== "touch" && pointed !== state.pointed) update({ pointed });
      return;
    }
    // A finger draws a lasso only with "Select several" on, and otherwise scrolls the page.
    if (event.pointerType === "touch" && !state.several) return;
    const begun = drag.points.length > 1;
    if (!begun && distance(drag.start, [event.clientX, event.clientY]) < DRAG_PIXELS) return;
    drag.points = [...drag.points, placeOf(event)];
    const chosen = new Set([...drag.kept, ...unitsInside(drag.points)]);
    const selection = ofUnits([...chosen].sort((a, b) => a - b));
    select(selection, begun, { lasso: drag.points, pointed: null });
  };
  frame.onpointerup = (event) => {
    if (drag?.points.length === 1) {
      const unit = unitAt(placeOf(event));
      if (unit !== null) pick("units", [String(unit)], adds(event));
      else if (!adds(event)) select(null);
    }
  };
  frame.onlostpointercapture = () => {
    drag = null;
    update({ lasso: null }, true);
  };
  frame.onpointerleave = () => update({ pointed: null });
}

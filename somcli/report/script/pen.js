// Drawing on a map's canvas. Places are in grid steps; widths and type sizes are in CSS pixels.

import { HEIGHT, WIDTH } from "./grid.js";

export const font = (pixels, weight = 400) => `${weight} ${pixels}px system-ui, sans-serif`;

export class Pen {
  /** Size `canvas` for `step` CSS pixels to a cell, at `density` dots to each, and clear it. */
  constructor(canvas, step, density) {
    const scale = step * density;
    const [width, height] = [WIDTH, HEIGHT].map((steps) => Math.max(1, Math.round(steps * scale)));
    // This clears it. `clearRect` would print as white, over the canvas beneath.
    Object.assign(canvas, { width, height });
    this.canvas = canvas;
    this.step = step;
    this.context = canvas.getContext("2d");
    this.context.setTransform(width / WIDTH, 0, 0, height / HEIGHT, 0, 0);
    this.context.lineCap = this.context.lineJoin = "round";
  }

  fill(path, color, rule = "nonzero") {
    this.context.fillStyle = color;
    this.context.fill(path, rule);
  }

  stroke(path, color, pixels) {
    this.context.strokeStyle = color;
    this.context.lineWidth = pixels / this.step;
    this.context.stroke(path);
  }

  /** Return the width of a mark's line, in pixels. */
  lineWidth(detailed) {
    return Math.min(detailed ? 2.5 : 1.4, Math.max(0.8, this.step / 5));
  }

  /** Draw a line with a white edge, which shows on any colour. */
  haloed(path, color, pixels) {
    this.stroke(path, "#fff", 1.9 * pixels);
    this.stroke(path, color, pixels);
  }

  discs(places, pixels) {
    const [path, radius] = [new Path2D(), pixels / this.step];
    for (const [x, y] of places) {
      path.moveTo(x + radius, y);
      path.arc(x, y, radius, 0, 2 * Math.PI);
    }
    return path;
  }

  widthOf(text, pixels, weight = 400) {
    this.context.font = font(pixels, weight);
    return this.context.measureText(text).width;
  }

  write(text, [x, y], pixels, color, { weight = 400, halo = false } = {}) {
    const { context } = this;
    context.save();
    context.translate(x, y);
    context.scale(1 / this.step, 1 / this.step);
    Object.assign(context, { font: font(pixels, weight), fillStyle: color, strokeStyle: "#fff" });
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineWidth: 4 });
    if (halo) context.strokeText(text, 0, 0);
    context.fillText(text, 0, 0);
    context.restore();
  }

  /** Lay another map's canvas over this one. */
  overlay(canvas) {
    this.context.drawImage(canvas, 0, 0, WIDTH, HEIGHT);
  }
}

// Drawing the grid on a canvas. Lengths are in grid steps, as in somcli/core/grid.py.

const INK = "#1c2330";
const MARGIN = 0.1;
const MAX_STEP_PIXELS = 110;

class MapCanvas {
  constructor(canvas, { rows, cols, hexagonal }) {
    Object.assign(this, { canvas, rows, cols, hexagonal });
    this.context = canvas.getContext("2d");
    this.rowSpacing = hexagonal ? Math.sqrt(3) / 2 : 1;
    const sides = hexagonal ? 6 : 4;
    const radius = 0.5 / Math.cos(Math.PI / sides);
    this.corners = Array.from({ length: sides }, (_, corner) => {
      const angle = (2 * Math.PI * (corner + 0.5)) / sides;
      return [radius * Math.cos(angle), radius * Math.sin(angle)];
    });
    this.left = MARGIN + 0.5;
    this.top = MARGIN + (hexagonal ? radius : 0.5);
    this.width = 2 * this.left + cols - 1 + (hexagonal ? 0.5 : 0);
    this.height = 2 * this.top + (rows - 1) * this.rowSpacing;
  }

  shift(row) {
    return this.hexagonal && row % 2 === 0 ? 0.5 : 0;
  }

  centre(unit) {
    const row = Math.floor(unit / this.cols);
    return [(unit % this.cols) + this.shift(row), row * this.rowSpacing];
  }

  /** The unit whose cell holds this point, or null beyond the edge. */
  unitAt(x, y) {
    const [above, below] = [Math.floor, Math.ceil].map((round) => {
      const row = round(y / this.rowSpacing);
      const col = Math.round(x - this.shift(row));
      return { row, col, gap: Math.hypot(x - col - this.shift(row), y - row * this.rowSpacing) };
    });
    const { row, col } = above.gap <= below.gap ? above : below;
    return row >= 0 && row < this.rows && col >= 0 && col < this.cols ? row * this.cols + col : null;
  }

  unitUnder({ offsetX, offsetY }) {
    return this.unitAt(offsetX / this.step - this.left, offsetY / this.step - this.top);
  }

  /** Size the canvas to fit this many pixels, which also clears it. */
  fit(width, height) {
    this.step = Math.min(width / this.width, height / this.height, MAX_STEP_PIXELS);
    const scale = this.step * devicePixelRatio;
    this.canvas.width = Math.max(1, this.width * scale);
    this.canvas.height = Math.max(1, this.height * scale);
    this.canvas.style.width = `${this.width * this.step}px`;
    this.context.setTransform(scale, 0, 0, scale, this.left * scale, this.top * scale);
    this.context.lineCap = this.context.lineJoin = "round";
  }

  trace(unit) {
    const [x, y] = this.centre(unit);
    this.context.beginPath();
    for (const [dx, dy] of this.corners) this.context.lineTo(x + dx, y + dy);
    this.context.closePath();
  }

  stroke(color, pixels) {
    this.context.strokeStyle = color;
    this.context.lineWidth = pixels / this.step;
    this.context.stroke();
  }

  fill(unit, color) {
    this.trace(unit);
    this.context.fillStyle = color;
    this.context.fill();
    // Small cells lose their white seam, which would outweigh their colour.
    this.stroke(this.step > 12 ? "#fff" : color, 1);
  }

  dot(unit) {
    this.context.beginPath();
    this.context.arc(...this.centre(unit), Math.min(0.16, 4 / this.step), 0, 2 * Math.PI);
    this.context.fillStyle = "#fff";
    this.context.fill();
    this.stroke(INK, Math.min(1, this.step / 30));
  }

  outline(unit) {
    this.trace(unit);
    this.stroke("#fff", 6);
    this.stroke("#d6002a", 3);
  }

  /** Lines between cells of different groups. */
  borders(groups) {
    this.context.beginPath();
    groups.forEach((group, unit) => {
      const [x, y] = this.centre(unit);
      this.corners.forEach(([x1, y1], corner) => {
        const [x2, y2] = this.corners.at(corner - 1);
        const across = this.unitAt(x + x1 + x2, y + y1 + y2);
        if (across > unit && groups[across] !== group) {
          this.context.moveTo(x + x1, y + y1);
          this.context.lineTo(x + x2, y + y2);
        }
      });
    });
    const pixels = Math.min(2.5, this.step / 4);
    this.stroke("#fff", 2 * pixels);
    this.stroke(INK, pixels);
  }

  write(unit, text) {
    const { context } = this;
    context.save();
    context.translate(...this.centre(unit));
    context.scale(1 / this.step, 1 / this.step);
    context.font = "600 14px system-ui, sans-serif";
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineWidth: 4 });
    Object.assign(context, { strokeStyle: "#fff", fillStyle: INK });
    context.strokeText(text, 0, 0);
    context.fillText(text, 0, 0);
    context.restore();
  }

  /** Of these units, the one nearest to their middle. */
  middleOf(units) {
    const centres = units.map((unit) => this.centre(unit));
    const [x, y] = [0, 1].map((axis) => centres.reduce((sum, at) => sum + at[axis], 0) / units.length);
    const gaps = centres.map((at) => Math.hypot(at[0] - x, at[1] - y));
    return units[gaps.indexOf(Math.min(...gaps))];
  }
}


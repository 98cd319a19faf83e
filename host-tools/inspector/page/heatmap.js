// A connection's matrix, with targets down and sources across. The last frame moves with the pointer until the
// next one comes.
import { paint } from "./colors.js";
import { addTip, clamp, grouped, label, surface, ticks } from "./dom.js";

const [LEFT, TOP] = [48, 16];

export class HeatMap {
  constructor(canvas, onMove, onPick) {
    Object.assign(this, { canvas, onMove, onPick });
    this.reset(1, 1);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomAt(Math.exp(-event.deltaY * (event.deltaMode ? 0.1 : 0.003)), event.offsetX, event.offsetY);
    }, { passive: false });
    canvas.addEventListener("dblclick", () => this.fit());
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = { x: event.offsetX, y: event.offsetY, hasMoved: false };
    });
    canvas.addEventListener("pointermove", (event) => this.dragTo(event.offsetX, event.offsetY));
    canvas.addEventListener("pointerup", (event) => {
      const cell = this.drag && !this.drag.hasMoved && this.cellAt(event.offsetX, event.offsetY);
      if (cell) this.onPick({ ...cell, rough: this.down < 6 });
      this.drag = null;
    });
    canvas.addEventListener("keydown", (event) => this.press(event));
    addTip(canvas, (x, y) => this.describe(x, y));
  }

  reset(posts, pres) {
    Object.assign(this, { posts, pres, zoom: 1, x: 0, y: 0, heat: null });
  }

  // In cells, and in pixels for a cell.
  get width() { return Math.max(1, this.pres / this.zoom); }
  get height() { return Math.max(1, this.posts / this.zoom); }
  get across() { return (this.canvas.clientWidth - LEFT) / this.width; }
  get down() { return (this.canvas.clientHeight - TOP) / this.height; }

  get visible() {
    const [post, pre] = [Math.floor(this.y), Math.floor(this.x)];
    const count = (first, end, size) => Math.min(size, Math.ceil(end - 1e-6)) - first;
    return { post, posts: count(post, this.y + this.height, this.posts), pre, pres: count(pre, this.x + this.width, this.pres) };
  }

  moveTo(x, y) {
    // A single cell is shown whole.
    const place = (at, span, size) => clamp(span === 1 && !this.drag ? Math.round(at) : at, 0, size - span);
    this.x = place(x, this.width, this.pres);
    this.y = place(y, this.height, this.posts);
    this.draw();
    this.onMove();
  }

  fit() {
    this.zoom = 1;
    this.moveTo(0, 0);
  }

  zoomAt(factor, x, y) {
    const [pre, post] = [this.x + (x - LEFT) / this.across, this.y + (y - TOP) / this.down];
    this.zoom = clamp(this.zoom * factor, 1, Math.max(this.pres, this.posts));
    this.moveTo(pre - (x - LEFT) / this.across, post - (y - TOP) / this.down);
  }

  dragTo(x, y) {
    const drag = this.drag;
    if (!drag || (!drag.hasMoved && Math.hypot(x - drag.x, y - drag.y) < 4)) return;
    this.moveTo(this.x - (x - drag.x) / this.across, this.y - (y - drag.y) / this.down);
    Object.assign(drag, { x, y, hasMoved: true });
  }

  press(event) {
    const pan = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (event.ctrlKey || event.metaKey || !(pan || factor)) return;
    event.preventDefault();
    if (pan) this.moveTo(this.x + pan[0] * Math.ceil(this.width / 4), this.y + pan[1] * Math.ceil(this.height / 4));
    else this.zoomAt(factor, (this.canvas.clientWidth + LEFT) / 2, (this.canvas.clientHeight + TOP) / 2);
  }

  cellAt(x, y) {
    const [post, pre] = [Math.floor(this.y + (y - TOP) / this.down), Math.floor(this.x + (x - LEFT) / this.across)];
    return x >= LEFT && y >= TOP && post < this.posts && pre < this.pres ? { post, pre } : null;
  }

  get isExact() { return this.heat.rows === this.heat.posts && this.heat.columns === this.heat.pres; }

  describe(x, y) {
    const [cell, heat] = [this.cellAt(x, y), this.heat];
    if (!cell || !heat) return null;
    const row = Math.floor(((cell.post - heat.post + 0.5) * heat.rows) / heat.posts);
    const column = Math.floor(((cell.pre - heat.pre + 0.5) * heat.columns) / heat.pres);
    const value = heat.cells[row * heat.columns + column] ?? null;
    const reading = value === null ? "no synapse" : `${this.isExact ? "" : "mean nearby "}${grouped(value)}`;
    return `post ${grouped(cell.post)}, pre ${grouped(cell.pre)}\n${reading}`;
  }

  show(heat, color) {
    Object.assign(this, { heat, color, picture: paint(heat.columns, heat.rows, (i) => heat.cells[i], color) });
    this.draw();
  }

  draw() {
    const { pen, width, height } = surface(this.canvas);
    const { heat, across, down } = this;
    if (!heat) return;
    const left = (pre) => LEFT + (pre - this.x) * across;
    const top = (post) => TOP + (post - this.y) * down;
    label(pen, "pre →", LEFT - 8, 6, "right");
    for (const pre of ticks(this.x - 0.5, this.x + this.width - 0.5, width / 80)) {
      if (left(pre + 0.5) < width - 12) label(pen, grouped(pre), left(pre + 0.5), 6, "center");
    }
    for (const post of ticks(this.y - 0.5, this.y + this.height - 0.5, height / 50)) {
      label(pen, grouped(post), LEFT - 6, clamp(top(post + 0.5), TOP + 5, height - 5), "right");
    }
    pen.beginPath();
    pen.rect(LEFT, TOP, width, height);
    pen.clip();
    pen.fillStyle = "#07090d";
    pen.fillRect(0, 0, width, height);
    pen.drawImage(this.picture, left(heat.pre), top(heat.post), heat.pres * across, heat.posts * down);
    const characters = heat.real ? 8 : String(Math.max(heat.max, -heat.min)).length;
    if (this.isExact && across > 12 + 7 * characters && down > 13) {
      heat.cells.forEach((value, i) => {
        if (value === null) return;
        const [red, green] = this.color(value);
        const [post, pre] = [heat.post + Math.floor(i / heat.columns), heat.pre + (i % heat.columns)];
        label(pen, heat.real ? grouped(value, 3) : value, left(pre + 0.5), top(post + 0.5), "center", red + 2 * green > 400 ? "#10141c" : "#dbe2ee");
      });
    }
    if (!this.picked) return;
    const [wide, tall] = [Math.max(across, 8), Math.max(down, 8)];
    for (const [color, thickness] of [["#000", 4], ["#fff", 2]]) {
      Object.assign(pen, { strokeStyle: color, lineWidth: thickness });
      pen.strokeRect(left(this.picked.pre + 0.5) - wide / 2, top(this.picked.post + 0.5) - tall / 2, wide, tall);
    }
  }
}

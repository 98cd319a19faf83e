// One number over the latest steps.
import { MARGIN, verticalAxis } from "./charts.js";
import { ACCENT } from "./colors.js";
import { $, grouped, label, surface } from "./dom.js";

const MOST_POINTS = 10_000;

export class Curve {
  constructor(canvas) {
    this.canvas = canvas;
    this.points = [];
  }

  get shown() { return this.points.slice(-Number($("reach").value)); }

  // Takes a frame's own value, and its `part` with the steps since the last frame, if it has one. A value is null while
  // it is absent or not finite. A new `subject`, or a step that goes back, starts the curve again.
  add(subject, step, value, part) {
    if (subject !== this.subject || step < this.points.at(-1)?.step) this.points = [];
    this.subject = subject;
    if (part) {
      this.points = this.points.filter((point) => point.step >= part.kept_from && point.step < part.first_step);
      part.values.forEach((each, i) => this.points.push({ step: part.first_step + i, value: each }));
    }
    if (this.points.at(-1)?.step === step) this.points.pop(); // it may have been written since
    this.points = [...this.points.slice(1 - MOST_POINTS), { step, value }];
  }

  draw() {
    const { pen, width, height } = surface(this.canvas);
    const points = this.shown;
    const values = points.map(({ value }) => value).filter((value) => value !== null);
    if (values.length === 0) return;
    const y = verticalAxis(pen, Math.min(...values), Math.max(...values), width, height - 11);
    const [first, last] = [points[0], points.at(-1)];
    const x = (step) => width - 4 - ((last.step - step) / (last.step - first.step || 1)) * (width - MARGIN - 4);
    pen.beginPath();
    points.forEach(({ step, value }, i) => {
      const before = points[i - 1]?.value ?? null;
      if (before !== null) pen.lineTo(x(step), y(before));
      if (value !== null) pen[before === null ? "moveTo" : "lineTo"](x(step), y(value));
    });
    Object.assign(pen, { strokeStyle: ACCENT, fillStyle: ACCENT, lineWidth: 1.2, lineJoin: "round" });
    pen.stroke();
    if (last.value !== null) pen.fillRect(x(last.step) - 2.5, y(last.value) - 2.5, 5, 5);
    if (first.step !== last.step) label(pen, grouped(first.step), MARGIN, height - 5);
    if (last.step - first.step >= points.length) label(pen, "sampled steps", (MARGIN + width) / 2, height - 5, "center");
    label(pen, `step ${grouped(last.step)}`, width, height - 5, "right");
  }
}

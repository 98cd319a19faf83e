// The small charts: histogram, raster and bars.
import { ACCENT, css } from "./colors.js";
import { grouped, label, surface, ticks } from "./dom.js";

export const MARGIN = 48;
const brief = (number) => (Math.abs(number) < 1e5 ? grouped(number, 3) : number.toLocaleString("en-US", { notation: "compact" }));

// Labels the ends of a vertical axis, and gives the function from a value to its height.
export function verticalAxis(pen, low, high, width, bottom) {
  const y = (value) => (low === high ? bottom / 2 : bottom - 5 - ((value - low) / (high - low)) * (bottom - 11));
  for (const value of new Set([low, high])) {
    label(pen, brief(value), MARGIN - 6, y(value), "right");
    pen.fillStyle = "#222a38";
    pen.fillRect(MARGIN, y(value), width, 1);
  }
  return y;
}

// Heights go with the square root, so that a tall peak does not hide the rest. The bars are the legend too.
export function drawHistogram(canvas, heat, color) {
  const { pen, width, height } = surface(canvas);
  if (!heat?.synapses) return;
  const bottom = height - 22;
  const each = (width - MARGIN) / heat.histogram.length;
  const unit = heat.real ? 0 : 1; // the width of one value
  const most = Math.max(...heat.histogram);
  label(pen, brief(most), MARGIN - 6, 6, "right");
  label(pen, "√ scale", MARGIN - 6, bottom - 4, "right");
  heat.histogram.forEach((count, bin) => {
    const tall = Math.ceil(Math.sqrt(count / most) * bottom);
    pen.fillStyle = css(color(heat.min + bin * heat.bin + (heat.bin - unit) / 2));
    pen.fillRect(MARGIN + bin * each, bottom + 2, each + 0.5, 6);
    pen.fillRect(MARGIN + bin * each, bottom - tall, each - 1, tall);
    pen.fillStyle = "#ffffff24";
    pen.fillRect(MARGIN + bin * each, bottom - tall, each - 1, tall);
  });
  for (const value of ticks(heat.min, heat.max, width / 90, heat.real)) {
    const x = MARGIN + ((value - heat.min + unit / 2) / heat.bin) * each;
    if (x < width - 14) label(pen, Math.abs(value) < 1e5 ? grouped(value) : brief(value), x, height - 6, "center");
  }
}

export function drawRaster(canvas, raster, neurons, color) {
  const { pen, width, height } = surface(canvas);
  if (!raster) return;
  const bottom = height - 16;
  const slots = Math.max(raster.steps.length, 50);
  const [across, down] = [(width - MARGIN) / slots, bottom / raster.rows];
  pen.fillStyle = "#0e1219";
  pen.fillRect(MARGIN, 0, width, bottom);
  pen.fillStyle = color;
  const [wide, tall] = [Math.min(Math.max(1.5, across - 1), 4), Math.max(raster.dots.length > 4000 ? 0.4 : 2, down * 0.8)];
  for (const dot of raster.dots) pen.fillRect(MARGIN + Math.floor(dot / raster.rows) * across, (dot % raster.rows) * down, wide, tall);
  label(pen, "0", MARGIN - 6, 6, "right");
  if (neurons > 1) label(pen, brief(neurons - 1), MARGIN - 6, bottom - 5, "right");
  const last = raster.steps.length - 1;
  label(pen, `step ${grouped(raster.steps[0])}`, MARGIN, height - 6);
  if (last * across > 170) label(pen, grouped(raster.steps[last]), MARGIN + (last + 1) * across, height - 6, "right");
}

// A bar from zero for each element; or, if they are many, from the least to the greatest of each run of them.
export function drawSpans(canvas, runs, element, size) {
  const { pen, width, height } = surface(canvas);
  if (!runs) return;
  const spans = runs.length < size ? runs : runs.map(([value]) => [Math.min(value, 0), Math.max(value, 0)]);
  const y = verticalAxis(pen, Math.min(...spans.flat()), Math.max(...spans.flat()), width, height);
  const each = (width - MARGIN) / spans.length;
  spans.forEach(([low, high], i) => {
    pen.fillStyle = i === Math.floor(((element + 0.5) * spans.length) / size) ? ACCENT : "#5aa9e6";
    pen.fillRect(MARGIN + i * each, y(high), each > 4 ? each - 1 : each, y(low) - y(high) + 1);
  });
}

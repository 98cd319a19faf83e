// The colour scales of heat maps and pictures.

const SIGNED = [[200, 236, 255], [72, 160, 235], [36, 78, 140], [24, 28, 40], [140, 62, 36], [240, 136, 48], [255, 232, 170]];
const RISING = [[24, 24, 48], [74, 32, 118], [152, 48, 124], [226, 84, 96], [252, 156, 96], [252, 240, 176]];

export const ACCENT = "#ffb454";
export const hue = (index) => `hsl(${(200 + index * 137.5) % 360} 70% 68%)`;
export const css = (rgb) => `rgb(${rgb.join(" ")})`;

function ramp(stops) {
  return Array.from({ length: 255 }, (_, level) => {
    const place = (level / 254) * (stops.length - 1);
    const low = Math.min(Math.floor(place), stops.length - 2);
    return stops[low].map((from, i) => Math.round(from + (stops[low + 1][i] - from) * (place - low)));
  });
}
const [signed, rising] = [ramp(SIGNED), ramp(RISING)];

// The range to colour. It leaves out the outliers at each end, which would leave the rest dim. The tallest bin is
// ignored, since it often holds the synapses that have not learnt yet.
export function usualRange({ histogram, min, max, bin, synapses, real }) {
  const rare = (synapses - Math.max(0, ...histogram)) / 150;
  const skipped = (counts, sum = 0) => counts.findIndex((count) => (sum += count) > rare);
  const last = histogram.length - 1 - skipped(histogram.toReversed());
  return [min + skipped(histogram) * bin, Math.min(max, min + (last + 1) * bin - (real ? 0 : 1))];
}

// A function from a value to [red, green, blue]. Where there are two signs, zero is the darkest.
export function colorScale(min, max, isChange) {
  const reach = (Math.max(-min, max) || 1) * (min === max ? 2 : 1);
  const [colors, low, high] = isChange || min < 0 ? [signed, -reach, reach] : min === max ? [rising, 0, reach] : [rising, min, max];
  return (value) => colors[Math.min(254, Math.max(0, Math.round(((value - low) / (high - low)) * 254)))];
}

// A canvas with a pixel for each cell. Null cells stay transparent.
export function paint(columns, rows, valueAt, color) {
  const pixels = new ImageData(columns, rows);
  for (let i = 0; i < columns * rows; i++) {
    const value = valueAt(i) ?? null;
    if (value === null) continue;
    pixels.data.set(color(value), 4 * i);
    pixels.data[4 * i + 3] = 255;
  }
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

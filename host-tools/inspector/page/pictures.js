// Each target's row of weights, reshaped to the shape of its source.
import { paint } from "./colors.js";
import { addTip, grouped, label, surface } from "./dom.js";

// The channels of a pixel lie side by side.
export function usualWidth({ shape, size }) {
  if (shape.length > 1) return size / shape[0];
  const side = Math.ceil(Math.sqrt(size));
  for (let width = side; width <= 2 * side; width++) if (size % width === 0) return width;
  return side;
}

export class Pictures {
  constructor(canvas, onPick) {
    this.canvas = canvas;
    this.tiles = [];
    canvas.addEventListener("click", (event) => {
      const cell = this.cellAt(event.offsetX, event.offsetY);
      if (cell) onPick({ post: cell.post, pre: cell.pre });
    });
    addTip(canvas, (x, y) => {
      const cell = this.cellAt(x, y);
      return cell && `post ${grouped(cell.post)}, pre ${grouped(cell.pre)}\n${cell.value ?? "no synapse"}`;
    });
  }

  cellAt(x, y) {
    const { wide, tall, scale, grid } = this;
    const tile = this.tiles.find((at) => x >= at.x && x < at.x + wide * scale && y >= at.y && y < at.y + tall * scale);
    if (!tile) return null;
    const pre = Math.floor((y - tile.y) / scale) * wide + Math.floor((x - tile.x) / scale);
    return pre < grid.pres ? { post: grid.post + tile.row, pre, value: grid.cells[tile.row * grid.pres + pre] } : null;
  }

  say(text) {
    const { pen, width, height } = surface(this.canvas);
    this.tiles = [];
    label(pen, text, width / 2, height / 2, "center");
  }

  // Rows that are still blank at the end are left out, so the rest can be larger.
  show(grid, wide, color, picked) {
    const tall = Math.ceil(grid.pres / wide);
    const filled = Math.floor(grid.cells.findLastIndex((value) => value) / grid.pres) + 1;
    const count = Math.min(grid.rows, Math.max(24, Math.ceil(filled / 8) * 8));
    const { pen, width, height } = surface(this.canvas);
    const gap = count > 100 ? 3 : 6;
    const scaleFor = (columns) =>
      Math.min((width / columns - gap) / wide, (height / Math.ceil(count / columns) - gap) / tall);
    let columns = 1;
    for (let more = 2; more <= count; more++) if (scaleFor(more) >= scaleFor(columns)) columns = more;
    const scale = Math.max(scaleFor(columns), 0.01);
    const margin = (width - columns * (wide * scale + gap) + gap) / 2;
    Object.assign(this, { grid, wide, tall, scale });
    this.tiles = Array.from({ length: count }, (_, row) => ({
      row,
      x: margin + (row % columns) * (wide * scale + gap),
      y: 1 + Math.floor(row / columns) * (tall * scale + gap),
    }));
    const area = wide * tall;
    const valueAt = (i) => (i % area < grid.pres ? grid.cells[Math.floor(i / area) * grid.pres + (i % area)] : null);
    const strip = paint(wide, tall * count, valueAt, color);
    pen.strokeStyle = "#fff";
    for (const { row, x, y } of this.tiles) {
      pen.drawImage(strip, 0, row * tall, wide, tall, x, y, wide * scale, tall * scale);
      if (picked?.post === grid.post + row) pen.strokeRect(x - 0.5, y - 0.5, wide * scale + 1, tall * scale + 1);
    }
  }
}

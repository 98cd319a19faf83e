// A tile for each core in use, in the order of the board.
import { hue } from "./colors.js";
import { addTip, grouped, label, percent, surface } from "./dom.js";

export class CoreMap {
  constructor(canvas, onGroup) {
    this.canvas = canvas;
    canvas.addEventListener("click", (event) => {
      const core = this.network?.cores[this.indexAt(event.offsetX, event.offsetY)];
      if (core) onGroup(core.group);
    });
    addTip(canvas, (x, y) => this.describe(this.indexAt(x, y)));
  }

  indexAt(x, y) { return Math.floor(y / this.tall) * this.columns + Math.floor(x / this.wide); }

  describe(index) {
    const core = this.network?.cores[index];
    if (!core) return null;
    const { groups, limits } = this.network;
    return [
      `core ${core.chip}.${core.slot}: ${groups[core.group].name} ${core.first}..${core.first + core.use.neurons - 1}`,
      `${percent(this.activity[index])} of its neurons spike in a step`,
      ...Object.entries(core.use).map(([name, used]) => `${name}: ${grouped(used)} of ${grouped(limits[name])}`),
    ].join("\n");
  }

  show(network, activity, chosen) {
    const { pen, width, height } = surface(this.canvas);
    const count = network.cores.length;
    const columns = count <= 6 ? Math.min(count, 2) : Math.ceil(Math.sqrt((count * width) / height));
    const [wide, tall] = [width / columns, height / Math.ceil(count / columns)];
    Object.assign(this, { network, activity, columns, wide, tall });
    const gap = Math.min(4, wide / 8);
    const busiest = Math.max(0.01, ...activity);
    network.cores.forEach((core, index) => {
      const [x, y] = [(index % columns) * wide + 1, Math.floor(index / columns) * tall + 1];
      const fullest = Math.max(...Object.entries(core.use).map(([name, used]) => used / (network.limits[name] || 1)));
      const bar = Math.min(4, tall / 4);
      pen.fillStyle = hue(core.group);
      pen.globalAlpha = 0.12 + (count <= 6 ? 0.35 : 0.7) * Math.sqrt(activity[index] / busiest);
      pen.fillRect(x, y, wide - gap, tall - gap);
      pen.globalAlpha = 1;
      pen.fillRect(x, y + tall - gap - bar, Math.max(1, (wide - gap) * fullest), bar);
      pen.strokeStyle = "#fff";
      if (index === chosen) pen.strokeRect(x, y, wide - gap, tall - gap);
      if (count > 6) return;
      label(pen, `${core.chip}.${core.slot}  ${network.groups[core.group].name.slice(0, 14)}`, x + 6, y + 10, "left", "#fff");
      label(pen, `${percent(activity[index])} spike`, x + 6, y + 23, "left", "#dbe2ee");
      if (tall > 50) label(pen, `${grouped(core.use.synmem_words)} word${core.use.synmem_words === 1 ? "" : "s"}`, x + 6, y + 36, "left", "#dbe2ee");
    });
  }
}

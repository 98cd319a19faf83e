// What a panel shows, as the rows of a CSV file. Where a cell stands for several neurons, it has the first and the last.
import { make } from "./dom.js";
import { notify } from "./link.js";
import { measure } from "./rates.js";

// A name is quoted, and marked as text if a spreadsheet would take it for a formula.
const cell = (value) => (typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : value ?? "");

export function download(name, table) {
  if (!table) return notify("There is nothing to export yet.");
  const [titles, rows] = table;
  const text = [titles, ...rows.map((row) => row.map(cell))].map((row) => `${row.join()}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  make("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The first and the last of `count` things that the server counts in one of `bins`.
const span = (bin, bins, count, first = 0) => [bin, bin + 1].map((edge, end) => first + Math.ceil((edge * count) / bins - 0.5) - end);

export function heatTable(heat) {
  if (!heat) return null;
  const isExact = heat.rows === heat.posts && heat.columns === heat.pres;
  const rows = heat.cells.flatMap((value, i) => {
    const [posts, pres] = [span(Math.floor(i / heat.columns), heat.rows, heat.posts, heat.post), span(i % heat.columns, heat.columns, heat.pres, heat.pre)];
    return value === null ? [] : [isExact ? [posts[0], pres[0], value] : [...posts, ...pres, value]];
  });
  const mean = heat.sampled < heat.pres ? "sampled_mean" : "mean";
  return [isExact ? ["post", "pre", "value"] : ["first_post", "last_post", "first_pre", "last_pre", mean], rows];
}

export function rasterTable(raster, neurons) {
  if (!raster) return null;
  const isExact = raster.rows === neurons;
  const rows = raster.dots.map((dot) => [raster.steps[Math.floor(dot / raster.rows)], ...span(dot % raster.rows, raster.rows, neurons).slice(Number(isExact))]);
  return [isExact ? ["step", "neuron"] : ["step", "first_neuron", "last_neuron"], rows];
}

export const curveTable = (curve) => [["step", "value"], curve.shown.map(({ step, value }) => [step, value])];

export function ratesTable(network, rates) {
  if (!rates?.steps) return null;
  const { groups, connections } = measure(network, rates);
  return [
    ["name", "spikes_per_step", "rate_hz", "silent", "events_per_step", "sparsity"],
    [
      ...groups.map(({ name, rate, silent }) => [name, rate, network.dt && (1000 * rate) / network.dt, silent, null, null]),
      ...connections.map(({ name, events, sparsity }) => [name, null, null, null, events, sparsity]),
    ],
  ];
}

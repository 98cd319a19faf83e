// The page's entry: what the user has selected, and which panel draws which part of a frame.
import { drawHistogram, drawRaster, drawSpans, MARGIN } from "./charts.js";
import { colorScale, hue, usualRange } from "./colors.js";
import { listNumbers, showState, startControls, variablesOf } from "./controls.js";
import { CoreMap } from "./cores.js";
import { Curve } from "./curve.js";
import { $, clamp, fillSelect, grouped, refreshTip } from "./dom.js";
import { curveTable, download, heatTable, rasterTable, ratesTable } from "./export.js";
import { drawGraph } from "./graph.js";
import { HeatMap } from "./heatmap.js";
import { command, fetchNetwork, Frames, notify } from "./link.js";
import { Pictures, usualWidth } from "./pictures.js";
import { showRates } from "./rates.js";
import { showSynapse } from "./synapse.js";

// A device records all of a variable or none, so a larger one has every step only once the user has chosen it.
const SMALL_VARIABLE = 4096;

let network, frame, highlight, showTotals;
let chosen = {};

const frames = new Frames(extendCurves, show, lose);
const heatMap = new HeatMap($("heat"), () => frames.watch(view(), 120), pick);
const pictures = new Pictures($("pictures"), pick);
const coreMap = new CoreMap($("cores"), chooseGroup);
const [history, trace] = [new Curve($("history")), new Curve($("trace"))];

const connection = () => network?.connections[chosen.connection];
const field = () => connection()?.fields[chosen.field];
const objects = () => [network?.groups[chosen.group], connection()].filter(Boolean);
const variable = () => variablesOf(objects()).find(({ index }) => index === chosen.variable);

function view() {
  const keys = { rates: 1 };
  const every = $("every").checked;
  if (field()) {
    Object.assign(keys, heatMap.visible, { connection: chosen.connection, field: chosen.field, mark: chosen.mark });
    Object.assign(keys, { change: Number(chosen.change), pictures: Number($("pictured").checked) });
    if (heatMap.picked) Object.assign(keys, { synapse_post: heatMap.picked.post, synapse_pre: heatMap.picked.pre, synapse_curve: Number(every) });
  }
  if (network.groups.length && !network.groups[chosen.group].real) keys.group = chosen.group;
  if (variable()) {
    const isWanted = every && (chosen.isDeliberate || variable().size <= SMALL_VARIABLE);
    Object.assign(keys, { variable: chosen.variable, element: chosen.element, variable_curve: Number(isWanted) });
  }
  return keys;
}

function choose(changes) {
  Object.assign(chosen, changes);
  const variables = variablesOf(objects()).filter(({ name }) => name !== "spikes");
  if (!variables.some(({ index }) => index === chosen.variable)) {
    const usual = ["v", "class", "out"].map((name) => variables.find((each) => each.name === name)).find(Boolean);
    Object.assign(chosen, { variable: (usual ?? variables.find(({ role }) => role === "state") ?? variables[0])?.index, element: 0, isDeliberate: false });
  }
  fillSelect($("variable"), variables.map(({ index, path }) => [index, path]), chosen.variable);
  fillSelect($("field"), connection()?.fields.map(({ name }, index) => [index, name]) ?? [], chosen.field);
  $("connection").value = chosen.connection;
  $("group").value = chosen.group;
  $("element").value = chosen.element;
  $("change").ariaPressed = chosen.change;
  $("edit").querySelector("fieldset").hidden = !field()?.writable;
  $("assign").querySelector("fieldset").hidden = !variable()?.writable;
  showTotals = listNumbers(network, objects());
  highlight(chosen.group, chosen.connection);
  frame = null;
  frames.watch(view());
}

function chooseGroup(group) {
  choose({ group, variable: undefined });
}

function chooseConnection(index) {
  const { from, to, fields, synapses } = network.connections[index];
  const [source, target] = [network.groups[from], network.groups[to]];
  heatMap.reset(target.size, source?.size ?? 1);
  heatMap.picked = null;
  $("post").value = $("pre").value = "";
  $("width").value = source ? usualWidth(source) : "";
  $("pictured").checked = source?.size > 3 && source.size <= 1024 && synapses <= 2 ** 20;
  choose({ connection: index, field: Math.max(0, fields.findIndex(({ name }) => name === "weights")), group: to, mark: 0 });
}

// A `rough` pick moves to the nearest synapse of its source.
function pick({ post, pre, rough }) {
  heatMap.picked = { post, pre, rough };
  [$("post").value, $("pre").value] = [post, pre];
  choose({});
}

// The number in an input, or a notice of why it is not one.
function indexIn(input, size) {
  const index = Number(input.value);
  if (Number.isInteger(index) && index >= 0 && index < size) return index;
  notify(`${input.id} must be a whole number in 0..${size - 1}.`);
  return null;
}

function describeHeat(heat) {
  const span = (first, count) => (count === 1 ? grouped(first) : `${grouped(first)}..${grouped(first + count - 1)}`);
  const parts = [`post ${span(heat.post, heat.posts)}`, `pre ${span(heat.pre, heat.pres)}`];
  const sample = heat.sampled < heat.pres ? ` from ${grouped(heat.sampled)} sampled sources` : "";
  const total = connection().rewires ? "" : ` of ${grouped(connection().synapses)}`;
  parts.push(`${grouped(heat.synapses)}${total} synapses${sample}`);
  if (heat.synapses) parts.push(`mean ${grouped(+heat.mean.toPrecision(4))}`);
  if (chosen.change) parts.push(`change since step ${grouped(heat.since)}`);
  return parts.join("  ·  ");
}

function showField({ heat, pictures: rows, synapse }) {
  const color = heat && colorScale(...usualRange(heat), chosen.change);
  if (heat) heatMap.show(heat, color);
  else heatMap.draw();
  $("extent").textContent = heat ? describeHeat(heat) : "There are no synapses to show.";
  drawHistogram($("histogram"), heat, color);
  if (rows) {
    const range = rows.cells.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [0, 0]);
    const rowColor = heat.pres === rows.pres ? color : colorScale(...range, chosen.change);
    pictures.show(rows, clamp(Math.floor($("width").value), 1, rows.pres), rowColor, heatMap.picked);
  } else {
    pictures.say(heat && $("pictured").checked ? "A row of more than 65,536 sources is too long." : "Tick the box to draw each target's row.");
  }
  showSynapse(network, connection(), field(), synapse);
  history.draw();
}

function extendCurves({ generation, member, step, synapse, synapse_curve: ofSynapse, variable: reading, variable_curve: ofVariable }) {
  if (synapse) history.add([generation, member, chosen.connection, chosen.field, synapse.post, synapse.pre].join(), step, synapse.value ?? null, ofSynapse);
  if (reading) trace.add([generation, member, reading.index, reading.element].join(), step, reading.value, ofVariable);
}

function show(next) {
  if (next.generation !== network.generation) return load();
  showState(next);
  if (next.step === undefined) return;
  if (heatMap.picked?.rough && next.synapse?.count === 0 && "nearest" in next.synapse) {
    return pick({ post: next.synapse.nearest, pre: next.synapse.pre });
  }
  frame = next;
  const { raster, variable: reading } = frame;
  showTotals(frame.totals);
  showField(frame);
  showRates(network, frame.rates);
  coreMap.show(network, frame.activity, frame.synapse?.core);
  refreshTip();
  drawRaster($("raster"), raster, network.groups[chosen.group]?.size, hue(chosen.group));
  const hasGaps = raster && raster.steps.at(-1) - raster.steps[0] >= raster.steps.length;
  $("sampling").textContent = hasGaps ? "only the steps that were sampled" : frame.absence ?? "";
  drawSpans($("spans"), reading?.spans, chosen.element, variable()?.size);
  $("assign").hidden = $("trace").hidden = !reading;
  if (!reading) return;
  $("reading").textContent = `= ${reading.value === null ? "not finite" : grouped(reading.value)}`;
  trace.draw();
}

function lose() {
  if ($("state").dataset.state !== "ended") showState({ state: "gone" });
  setTimeout(load, 1000);
}

function layOutGraph() {
  highlight = drawGraph($("graph"), network, chooseGroup, chooseConnection);
  highlight(chosen.group, chosen.connection);
}

async function load() {
  frames.close();
  const earlier = network?.generation;
  try {
    const found = await fetchNetwork();
    if (!found) return showState({ state: "locked" });
    network = found;
  } catch {
    return lose();
  }
  if (network.generation === earlier) return choose({});
  const { title, device, profile, groups, connections, cores, members } = network;
  $("members").hidden = !members;
  $("member").max = members - 1;
  $("among").textContent = `of ${grouped(members)}`;
  $("title").textContent = title ? `${title} on ${device}` : device;
  document.title = `${$("title").textContent} · Ranvier`;
  $("profile").textContent = `${grouped(cores.length)} in use · ${profile}`;
  fillSelect($("connection"), connections.map(({ name }, index) => [index, name]));
  fillSelect($("group"), groups.map(({ name }, index) => [index, name]));
  chosen = { group: Math.max(0, groups.findIndex(({ input }) => !input)), change: false, mark: 0 };
  heatMap.reset(1, 1);
  layOutGraph();
  // The page opens on the largest connection that learns.
  const [first] = [...connections.keys()].sort((a, b) => connections[b].learns - connections[a].learns || connections[b].synapses - connections[a].synapses);
  if (first === undefined) choose({});
  else chooseConnection(first);
}

function write(event, name, at, input) {
  event.preventDefault();
  command({ do: "set", name, at, value: input.valueAsNumber });
}

$("connection").onchange = () => chooseConnection(Number($("connection").value));
$("field").onchange = () => choose({ field: Number($("field").value) });
$("group").onchange = () => chooseGroup(Number($("group").value));
$("variable").onchange = () => choose({ variable: Number($("variable").value), element: 0, isDeliberate: true });
$("change").onclick = () => choose({ change: !chosen.change });
$("mark").onclick = () => choose({ change: true, mark: 1 + Math.floor(Math.random() * 2 ** 31) });
$("fit").onclick = () => heatMap.fit();
$("pictured").onchange = $("width").onchange = () => choose({});
$("post").onchange = $("pre").onchange = () => {
  const [post, pre] = [indexIn($("post"), heatMap.posts), indexIn($("pre"), heatMap.pres)];
  if (post !== null && pre !== null) pick({ post, pre });
};
$("element").onchange = () => choose({ element: indexIn($("element"), variable().size) ?? chosen.element, isDeliberate: true });
$("spans").onclick = ({ offsetX }) => {
  const size = variable()?.size;
  if (size) choose({ element: clamp(Math.floor(((offsetX - MARGIN) / ($("spans").clientWidth - MARGIN)) * size), 0, size - 1), isDeliberate: true });
};
$("every").onchange = () => choose({ isDeliberate: true });
$("reach").onchange = () => frame && show(frame);
$("export-heat").onclick = () => download(`${connection()?.name}.${field()?.name}${chosen.change ? " change" : ""}`, heatTable(frame?.heat));
$("export-raster").onclick = () => download(`${network?.groups[chosen.group]?.name}.spikes`, rasterTable(frame?.raster, network?.groups[chosen.group]?.size));
$("export-history").onclick = () => download("synapse", frame?.synapse && curveTable(history));
$("export-trace").onclick = () => download(`${variable()?.path} ${chosen.element}`, frame?.variable && curveTable(trace));
$("export-rates").onclick = () => download("activity", ratesTable(network, frame?.rates));
$("edit").onsubmit = (event) => write(event, `${connection().name}.${field().name}`, [heatMap.picked.post, heatMap.picked.pre], $("written"));
$("assign").onsubmit = (event) => write(event, variable().path, [chosen.element], $("assigned"));
new ResizeObserver(() => frame && showField(frame)).observe($("pictures"));
new ResizeObserver(() => network && layOutGraph()).observe($("graph").parentElement);
addEventListener("resize", () => frame && show(frame));
startControls();
load();

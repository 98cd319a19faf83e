// The network, in layers by distance from its inputs.
import { hue } from "./colors.js";
import { grouped } from "./dom.js";

const [WIDE, TALL] = [92, 32];

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Depth first, so that a chain runs down the page and only feedback runs up it.
function findLayers({ groups, connections }) {
  const targets = groups.map(() => []);
  for (const { from, to } of connections) if (from !== null) targets[from].push(to);
  const [seen, order] = [new Set(), []];
  const visit = (group) => {
    if (seen.has(group)) return;
    seen.add(group);
    targets[group].forEach(visit);
    order.push(group);
  };
  const isFed = new Set(connections.filter(({ from, to }) => from !== null && from !== to).map(({ to }) => to));
  [...groups.keys()].sort((a, b) => isFed.has(a) - isFed.has(b) || groups[b].size - groups[a].size).forEach(visit);
  const rank = new Map(order.reverse().map((group, place) => [group, place]));
  const depths = groups.map(() => 0);
  const below = (group) => targets[group].filter((to) => rank.get(to) > rank.get(group));
  for (const group of order) for (const to of below(group)) depths[to] = Math.max(depths[to], depths[group] + 1);
  for (const group of order) {
    if (!isFed.has(group) && below(group).length) depths[group] = Math.min(...below(group).map((to) => depths[to])) - 1;
  }
  const layers = [];
  for (const group of seen) (layers[depths[group]] ??= []).push(group);
  return layers.filter(Boolean);
}

// The points of a cubic curve. `twin` counts the earlier connections between the same two groups.
function route(from, to, twin, pitch) {
  const shift = twin * 12;
  if (!from) return [[to.x + WIDE / 2 + 22, to.y + 8 - shift], [to.x + WIDE / 2 + 12, to.y + 8 - shift], [to.x + WIDE / 2 + 8, to.y + 8 - shift], [to.x + WIDE / 2, to.y + 8 - shift]];
  if (to.y > from.y && to.y - from.y < 1.5 * pitch) {
    const [top, bottom, lean] = [from.y + TALL / 2, to.y - TALL / 2, (from.x - to.x) / 5];
    return [[from.x + shift, top], [from.x + shift, top + 12], [to.x + shift + lean, bottom - 14], [to.x + shift + lean, bottom]];
  }
  const side = to.y > from.y ? 1 : -1;
  const bow = side * (WIDE / 2 + Math.min(24 + Math.abs(to.y - from.y) / 5, 80) + shift);
  const [start, end] = [from.y + side * 6, to.y - side * 6];
  return [[from.x + (side * WIDE) / 2, start], [from.x + bow, start], [to.x + bow, end], [to.x + (side * WIDE) / 2, end]];
}

function describeEdge(network, connection) {
  const from = network.groups[connection.from]?.name ?? "nothing";
  if (!connection.model) return `${from} is an operand of ${network.groups[connection.to].name}`;
  return `${connection.name} (${connection.model}): ${from} → ${network.groups[connection.to].name}.${connection.accumulator}\n${grouped(connection.synapses)} synapses${connection.learns ? " that learn" : ""}`;
}

function drawEdge(network, connection, points) {
  const [[x1, y1], [x, y]] = points.slice(2);
  const path = `M${points[0]}C${points.slice(1).join(" ")}`;
  return shape("g", { class: connection.learns ? "edge learns" : connection.model ? "edge" : "edge operand" },
    shape("title", {}, describeEdge(network, connection)),
    shape("path", { class: "grip", d: path }),
    shape("path", { class: "wire", d: path }),
    shape("path", { class: "head", d: "M0 0L-8 -4V4Z", transform: `translate(${x} ${y}) rotate(${(Math.atan2(y - y1, x - x1) * 180) / Math.PI})` }));
}

function drawNode(group, index, { x, y }) {
  const name = [...group.name].length > 12 ? `${[...group.name].slice(0, 11).join("")}…` : group.name;
  return shape("g", { class: group.input ? "node input" : "node", transform: `translate(${x} ${y})` },
    shape("title", {}, `${group.name} (${group.input ? "input" : group.model})`),
    shape("rect", { x: -WIDE / 2, y: -TALL / 2, width: WIDE, height: TALL, rx: group.operands ? 1 : 8, stroke: hue(index) }),
    shape("text", { y: -6 }, name),
    shape("text", { y: 8, class: "size" }, group.shape.map(grouped).join(" × ")));
}

// Returns a function that highlights a group and a connection.
export function drawGraph(svg, network, onGroup, onConnection) {
  const operands = network.groups.flatMap(({ operands: sources = [] }, to) => sources.map((from) => ({ from, to })));
  const layers = findLayers({ groups: network.groups, connections: [...network.connections, ...operands] });
  const pitch = Math.min(84, Math.max(56, svg.parentElement.clientHeight / Math.max(layers.length, 1) - 1));
  const width = Math.max(266, ...layers.map((layer) => layer.length * (WIDE + 16) + 48));
  const places = [];
  layers.forEach((layer, depth) => layer.forEach((group, i) => {
    places[group] = { x: width / 2 + (i - (layer.length - 1) / 2) * (WIDE + 16), y: (depth + 0.5) * pitch };
  }));
  const twins = new Map();
  const edges = [...network.connections, ...operands].map((connection, index) => {
    const pair = `${connection.from} ${connection.to}`;
    twins.set(pair, (twins.get(pair) ?? -1) + 1);
    const edge = drawEdge(network, connection, route(places[connection.from], places[connection.to], twins.get(pair), pitch));
    edge.onclick = () => (connection.model ? onConnection(index) : onGroup(connection.from));
    return edge;
  });
  const nodes = network.groups.map((group, index) => Object.assign(drawNode(group, index, places[index]), { onclick: () => onGroup(index) }));
  svg.setAttribute("width", width);
  svg.setAttribute("height", layers.length * pitch);
  svg.replaceChildren(...edges, ...nodes);
  return (group, connection) => {
    nodes.forEach((node, index) => node.classList.toggle("chosen", index === group));
    edges.forEach((edge, index) => edge.classList.toggle("chosen", index === connection));
  };
}

// The table of activity: each group's rate, and each connection's synaptic events.
import { $, grouped, make, percent } from "./dom.js";

const MOST_ROWS = 100; // of each kind; an export has all

// A rate is a neuron's spikes in a step. A connection's sparsity is the share of all pairs that have no synapse.
export function measure(network, { steps, groups, connections }) {
  return {
    groups: groups.map(({ spikes, silent }, i) => {
      const { name, size } = network.groups[i];
      return { name, rate: spikes / (steps * size), silent: silent / size };
    }),
    connections: connections.flatMap(({ events, synapses }, i) => {
      const { name, from, to } = network.connections[i];
      if (from === null) return [];
      const pairs = network.groups[from].size * network.groups[to].size;
      return [{ name, events: events / steps, sparsity: Math.max(0, 1 - synapses / pairs) }];
    }),
  };
}

export function showRates(network, rates) {
  $("window").textContent = rates?.steps ? `in ${grouped(rates.steps)} step${rates.steps === 1 ? "" : "s"}` : "";
  if (!rates?.steps) return $("rates").replaceChildren();
  const { groups, connections } = measure(network, rates);
  const rough = (number) => grouped(+number.toPrecision(3));
  const row = (tag, cells, titles = cells) => make("tr", {}, ...cells.map((text, i) => make(tag, { title: titles[i] }, text)));
  const rows = [row("th", ["neurons", network.dt ? "Hz" : "spikes/step", "silent"], ["", "The mean rate of a neuron", "Neurons that did not spike"])];
  for (const { name, rate, silent } of groups.slice(0, MOST_ROWS)) {
    rows.push(row("td", [name, rough(network.dt ? (1000 * rate) / network.dt : rate), percent(silent)]));
  }
  if (connections.length) rows.push(row("th", ["synapses", "events/step", "sparsity"], ["", "Synapses that spikes were sent to", "Pairs without a synapse"]));
  for (const { name, events, sparsity } of connections.slice(0, MOST_ROWS)) rows.push(row("td", [name, rough(events), percent(sparsity)]));
  if (connections.length > 1) rows.push(row("td", ["all", rough(connections.reduce((sum, { events }) => sum + events, 0)), ""]));
  $("rates").replaceChildren(...rows);
}

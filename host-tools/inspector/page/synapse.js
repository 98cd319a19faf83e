// The chosen synapse: where it lives, and its words bit by bit.
import { ACCENT, hue } from "./colors.js";
import { $, grouped, make } from "./dom.js";

function partsOf(connection, synapse, shownField) {
  const stored = connection.fields.filter((field) => "width" in field);
  const parts = stored.map((field, i) => ({ ...field, value: synapse.fields[i], color: field === shownField ? ACCENT : hue(2 * i) }));
  const target = { name: "target", offset: 0, width: connection.index_bits, value: synapse.place, color: "#9aa7bd" };
  return [target, ...parts].filter((part) => part.width > 0);
}

export function showSynapse(network, connection, field, synapse) {
  $("synapse").hidden = !synapse?.count;
  $("hint").hidden = synapse?.count === 1;
  $("hint").textContent = !synapse ? "Click the heat map or a picture to choose one."
    : synapse.count === 0 ? "These two are not joined." : `The first of this pair's ${synapse.count} synapses.`;
  if (!synapse?.count) return;

  const core = network.cores[synapse.core];
  $("value").textContent = grouped(synapse.value);
  $("address").textContent = `core ${core.chip}.${core.slot}${synapse.word ? `, word ${grouped(synapse.address)}, bit ${synapse.bit}` : ""}`;
  $("word").textContent = synapse.word ?? "A constant takes no bits.";
  const parts = partsOf(connection, synapse, field);
  const bits = synapse.word ? [...BigInt(synapse.word).toString(2).padStart(Math.max(64, connection.bits), "0")] : [];
  $("bits").replaceChildren(...bits.map((digit, i) => {
    const bit = bits.length - 1 - i;
    const part = parts.find(({ offset, width }) => bit - synapse.bit >= offset && bit - synapse.bit < offset + width);
    const isSpare = bit >= bits.length - (bits.length % connection.bits);
    const cell = make("span", { className: part ? "own" : isSpare ? "spare" : "" }, digit);
    if (part) cell.style.background = part.color;
    return cell;
  }));
  $("legend").replaceChildren(...parts.reverse().map((part) => {
    const entry = make("span", {}, part.step > 1 ? `${part.name} ${part.value / part.step} × ${part.step}` : `${part.name} ${part.real ? grouped(part.value) : part.value}`);
    entry.style.background = part.color;
    return entry;
  }));
}

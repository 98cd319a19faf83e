// The header's state and buttons, the counters, and the live parameters.
import { $, fillSelect, grouped, make } from "./dom.js";
import { command, notify } from "./link.js";

const STATES = { controlled: "run by another host", gone: "inspector closed", locked: "no token: open the inspector's whole address" };
const PERIODS = [1e6, 1e5, 1e4, 1e3, 100, 0];
const paceText = (period) => (period ? `${grouped(+(1e6 / period).toPrecision(3))} steps/s` : "full speed");

let shown = {};
let recent = [];

export function startControls() {
  const toggle = () => command({ do: shown.state === "running" ? "pause" : "run" });
  const advance = () => command({ do: "step", steps: Number($("steps").value) });
  $("run").onclick = toggle;
  $("advance").onclick = advance;
  $("pace").onchange = () => command({ do: "pace", period_us: Number($("pace").value) });
  $("freeze").onclick = () => command({ do: "learn", value: Number($("freeze").ariaPressed === "true") });
  $("loop").onclick = () => command({ do: "loop", value: Number($("loop").ariaPressed !== "true") });
  $("member").onchange = () => command({ do: "member", value: $("member").valueAsNumber });
  addEventListener("keydown", (event) => {
    const action = { " ": toggle, ".": advance }[event.key];
    if (!action || $("controls").disabled || event.target.matches("input, select, button")) return;
    event.preventDefault();
    action();
  });
}

function showInputs({ ended_inputs: ended = {}, can_loop: canLoop, loops }) {
  Object.assign($("loop"), { hidden: !canLoop, ariaPressed: Boolean(loops) });
  const ends = Object.entries(ended);
  $("ended").hidden = ends.length === 0 || (canLoop && loops);
  const listed = ends.slice(0, 4).map(([name, step]) => `${name} after step ${grouped(step)}`).join(", ") + (ends.length > 4 ? ", and more" : "");
  const advice = canLoop ? " Press Loop inputs to start again." : "";
  $("ended").textContent = `${ends.length === 1 ? "An input has ended, and is" : "Inputs have ended, and are"} silent: ${listed}.${advice}`;
}

export function showState(frame) {
  const { state, period_us: period = shown.period, step, trouble, member } = frame;
  showInputs(frame);
  if (member !== undefined && document.activeElement !== $("member")) $("member").value = member;
  $("state").dataset.state = state;
  $("state").textContent = STATES[state] ?? state;
  $("run").textContent = state === "running" ? "Pause" : "Run";
  for (const group of document.querySelectorAll(".writes")) group.disabled = !["running", "paused"].includes(state);
  if (trouble) notify(trouble);
  if (period !== shown.period) {
    fillSelect($("pace"), [...new Set([...PERIODS, period])].map((each) => [each, paceText(each)]), period);
  }
  shown = { state, period };
  $("rate").textContent = "";
  if (step === undefined) return;

  $("step").textContent = grouped(step);
  const now = performance.now();
  recent = [...recent.filter((then) => now - then.now < 2000 && then.step <= step && state !== "paused"), { now, step }];
  const rate = ((step - recent[0].step) * 1000) / (now - recent[0].now);
  if (rate > 0) $("rate").textContent = `${grouped(+rate.toPrecision(2))} steps/s`;
}

export const variablesOf = (objects) =>
  objects.flatMap((object) => [...object.variables, ...(object.keys ?? [])].map((variable) => ({ ...variable, path: `${object.name}.${variable.name}` })));

// Returns a function that shows a frame's totals.
export function listNumbers(network, chosenObjects) {
  const rows = (entries) => entries.flatMap(([{ path }, cell]) => [make("dt", { title: path }, path), make("dd", {}, cell)]);
  const counters = variablesOf([...network.groups, ...network.connections])
    .filter(({ role }) => role === "counter")
    .map((counter) => [counter, make("b")]);
  const parameters = variablesOf(chosenObjects)
    .filter(({ role, size }) => role === "parameter" && size === 1)
    .map((parameter) => {
      const { path, min, max, real } = parameter;
      const input = make("input", { type: "number", min, max, step: real ? "any" : 1, ariaLabel: path, title: `${min}..${max}` });
      input.onchange = () => command({ do: "set", name: path, value: input.valueAsNumber });
      return [parameter, input];
    });
  const switches = variablesOf(network.connections).filter(({ name, role }) => name === "learning" && role === "parameter");
  $("counters").replaceChildren(...rows(counters));
  $("parameters").replaceChildren(...rows(parameters));
  $("numbers").hidden = counters.length + parameters.length === 0;
  $("freeze").hidden = switches.length === 0;
  return (totals) => {
    for (const [{ index }, cell] of counters) cell.textContent = grouped(totals[index]);
    for (const [{ index }, input] of parameters) if (document.activeElement !== input) input.value = totals[index];
    $("freeze").ariaPressed = switches.every(({ index }) => totals[index] === 0);
  };
}

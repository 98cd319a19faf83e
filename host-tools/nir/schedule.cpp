// NIR's edges take no time and a connection takes a step, so each layer runs some steps behind the input.
#include <algorithm>
#include <utility>

#include "circuit.hpp"

namespace ranvier::nir {
namespace {

using std::int64_t;

constexpr int64_t most_steps_per_row = 64;

// As in the tools that train these graphs, the link that closes a loop is the one that leads back toward the
// input, and it carries the row before.
void find_loops(Circuit& circuit) {
  enum class Visit : std::uint8_t { none, open, closed };
  std::vector<Visit> visits(circuit.layers.size());
  const auto visit = [&](const auto& self, std::size_t layer) -> void {
    if (visits[layer] != Visit::none) return;
    visits[layer] = Visit::open;
    for (const std::size_t index : circuit.layers[layer].outgoing) {
      Link& link = circuit.links[index];
      link.is_recurrent = visits[link.to] == Visit::open;
      for (Part& part : link.parts) part.lag += link.is_recurrent ? 1 : 0;
      self(self, link.to);
    }
    visits[layer] = Visit::closed;
    circuit.order.push_back(layer);
  };
  for (const bool inputs : {true, false}) {
    for (std::size_t i = 0; i < visits.size(); ++i) {
      if (circuit.layers[i].is_input() == inputs) visit(visit, i);
    }
  }
  std::ranges::reverse(circuit.order);
}

// The least depths with which no link needs a negative delay, if there are any. With `uses_lags`, a Delay
// node's time may pay for the step that its link takes.
bool find_depths(Circuit& circuit, bool uses_lags) {
  for (Layer& layer : circuit.layers)
    layer.depth = layer.is_input() || layer.kind == Layer::Kind::constant ? 0 : 1;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const std::size_t index : circuit.order) {
      for (const std::size_t incoming : circuit.layers[index].incoming) {
        const Link& link = circuit.links[incoming];
        const std::uint64_t lag =
            link.is_recurrent || uses_lags ? std::ranges::min_element(link.parts, {}, &Part::lag)->lag : 0;
        const int64_t least =
            static_cast<int64_t>(circuit.layers[link.from].depth + 1 - lag * circuit.steps_per_row);
        if (least <= static_cast<int64_t>(circuit.layers[index].depth)) continue;
        if (least > std::ssize(circuit.layers)) return false;
        circuit.layers[index].depth = least;
        has_changed = true;
      }
    }
  }
  return true;
}

}  // namespace

void schedule(Circuit& circuit, Report& report) {
  find_loops(circuit);
  while (!find_depths(circuit, false) && !find_depths(circuit, true)) {
    if (++circuit.steps_per_row > most_steps_per_row)
      refuse("a loop passes through more than {} layers", most_steps_per_row);
  }
  if (circuit.steps_per_row > 1) {
    report.warnings.push_back(
        fmt::format("a loop passes through {0} layers within one row, so each row takes {0} steps: run {0} "
                    "times as many, and read one in {0} of a probe's rows",
                    circuit.steps_per_row));
  }
  for (const Link& link : circuit.links) {
    for (const Part& part : link.parts) {
      if (circuit.delay_of(link, part) <= longest_delay) continue;
      refuse("{}: its input from {} needs a delay of {} steps, past the limit of {}",
             circuit.layers[link.to].place(), quote(circuit.layers[link.from].node),
             circuit.delay_of(link, part), longest_delay);
    }
  }
}

}  // namespace ranvier::nir

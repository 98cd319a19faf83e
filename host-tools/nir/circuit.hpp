// A graph as cores need it, still in real numbers: layers that hold state, and linear links between them.
#pragma once

#include "graph.hpp"

namespace ranvier::nir {

constexpr std::uint64_t longest_delay = 4095;

// In each row, with x the sum of a layer's links and its bias:
//   i = (1 - current_decay) i + gain x;  v = (1 - decay) v + i + drift
struct Dynamics {
  [[nodiscard]] bool fires() const { return !threshold.empty(); }
  [[nodiscard]] bool counts_spikes() const { return most_spikes != 1; }

  Values gain{1};
  Values current_decay;  // empty if i keeps nothing
  Values decay{1};
  Values drift{0};
  Values threshold;  // empty if the layer gives v
  Values v_reset{0};
  std::string reset;
  Values v_start{0};
  Values floor = {};    // of v after the reset; empty if it has none
  int most_spikes = 1;  // in a row; 0 for any number
  bool fires_at_threshold = false;
  bool shows_v = false;  // the layer fires, but its Output takes v
};

struct Layer {
  // A relay holds a sum that no neuron takes. The constant spikes in every row, for biases that are delayed.
  enum class Kind : std::uint8_t { input, neuron, relay, constant };

  [[nodiscard]] bool is_input() const { return kind == Kind::input; }
  [[nodiscard]] bool gives_v() const { return !is_input() && !dynamics.fires(); }
  [[nodiscard]] bool records_v() const { return gives_v() || dynamics.shows_v; }
  [[nodiscard]] std::string place() const { return fmt::format("node {} ({})", quote(node), type); }

  Kind kind = Kind::neuron;
  std::string node;
  std::string type;
  Extents shape;
  Dynamics dynamics;
  Values bias{0};
  std::string name;
  std::vector<std::size_t> incoming;  // indices of links
  std::vector<std::size_t> outgoing;
  std::uint64_t depth = 0;  // the layer works on row r in step 1 + depth + r * steps_per_row
};

// What a link does to the row that its source gave `lag` rows ago.
struct Part {
  std::uint64_t lag = 0;
  Map map;
};

// The linear map from one layer to another: one convolution kernel, or any number of other parts.
struct Link {
  std::size_t from = 0;
  std::size_t to = 0;
  std::vector<Part> parts;
  std::vector<std::string> nodes;
  bool is_recurrent = false;  // closes a loop; its parts' lags include the one row that a loop takes
};

// A layer that is recorded: for one of the graph's Output nodes, or because the options ask for a probe.
struct Output {
  std::string node;
  std::size_t layer = 0;
  bool is_output_node = true;
};

struct Circuit {
  // A part's synaptic delay: the steps that it waits beyond the one step that every connection takes.
  [[nodiscard]] std::uint64_t delay_of(const Link& link, const Part& part) const {
    return layers[link.to].depth + part.lag * steps_per_row - layers[link.from].depth - 1;
  }

  std::vector<Layer> layers;
  std::vector<Link> links;
  std::vector<Output> outputs;
  std::vector<std::size_t> order;  // of the layers: each follows its sources, but for recurrent links
  std::uint64_t steps_per_row = 1;
};

// Layer fusion: merges each chain of nodes without state into a link. The neurons get their dynamics later.
Circuit fuse_layers(const Graph& graph, const ImportOptions& options, Report& report);
// Finds the recurrent links, and gives the layers their order and depths.
void schedule(Circuit& circuit, Report& report);

}  // namespace ranvier::nir

// One step of a neuron node, from its fields, a tool's convention and what the file cannot say.
#pragma once

#include "circuit.hpp"
#include "conventions.hpp"

namespace ranvier::nir {

// What a file cannot say of a node.
struct NodeSettings {
  std::string reset;
  int most_spikes = 1;
  std::optional<double> floor = {};
  std::optional<bool> norm_input = {};
  bool shows_v = false;  // an Output takes its v, and not its spikes

  friend bool operator==(const NodeSettings&, const NodeSettings&) = default;
};

// One way to read a file.
struct Reading {
  const Convention* tool = nullptr;
  double dt = 0;
  std::map<std::string, NodeSettings> nodes;  // of the nodes that need a convention
};

// Refuses options whose values no file could use, or that name a node which the graph lacks.
void check_settings(const Graph& graph, const ImportOptions& options);
// The tool's default neurons, but for what the options say.
Reading reading_of(const Convention& tool, const Graph& graph, const Circuit& circuit,
                   const ImportOptions& options);
// Gives each layer of neurons its dynamics.
void apply_reading(const Reading& reading, const Graph& graph, Circuit& circuit, Report& report);

bool is_output_layer(const Circuit& circuit, const std::string& node);

}  // namespace ranvier::nir

// What each training tool computes for the neurons that it exports, which a NIR file does not say.
#pragma once

#include "graph.hpp"

namespace ranvier::nir {

// What multiplies the input of a state that keeps the fraction `a` of itself in a step.
enum class Gain : std::uint8_t {
  as_written,  // r or w_in, times dt / tau
  one,
  lost_fraction,  // 1 - a
  kept_fraction,  // a
};

struct Convention {
  std::string_view name;
  std::string_view title;
  double dt = 0;                     // that the tool's files always have; 0 if that is the training's
  bool is_exponential = false;       // a = exp(-dt / tau), and not 1 - dt / tau
  bool clamps_decay = false;         // a stays within 0..1, so a tau may be negative
  bool may_scale_taus = false;       // a file may hold each tau times dt
  bool integrates_per_step = false;  // an IF adds r times its input, whatever dt is
  Gain current_gain = Gain::as_written;
  Gain firing_gain = Gain::as_written;  // of v, in a neuron with a threshold
  Gain leaky_gain = Gain::as_written;   // of v, in a neuron without a threshold
  bool has_norm_input = false;          // which chooses between `lost_fraction` and `one`
  std::string_view starts_at = {};      // the field that v starts at, if not at 0
  std::string_view reset = "zero";
  int most_spikes = 1;  // in a step; 0 for any number
  bool fires_at_threshold = false;
  bool may_have_floor = false;
};

std::span<const Convention> conventions();
// Refuses an unknown name.
const Convention& convention_named(std::string_view name);

// The tool whose exporter writes nodes like these, or null. `dt` may be 0, if it is not known.
const Convention* likely_tool(const Graph& graph, double dt);
// The dt by which a tool's file is read. Refuses a file that the tool cannot have written with the dt given.
double dt_for(const Convention& tool, const Graph& graph, std::optional<double> given);
// For an import that names no tool: refuses it unless the file and the options fix its result.
void require_literal_meaning(const Graph& graph, const ImportOptions& options);

// Whether all of a node's time constants are shorter than dt, as no tool trains with.
bool has_scaled_taus(const Node& node, double dt);
bool is_from_snntorch(const Node& node);

inline const char* membrane_tau(const Node& node) { return node.has("tau_mem") ? "tau_mem" : "tau"; }
// A StepNeuron and a Threshold leave nothing open.
inline bool needs_convention(const Node& node) {
  return node.role == Role::neuron && node.type.find('I') != std::string::npos;
}

}  // namespace ranvier::nir

// Writes graphs out as an image's microcode.
#pragma once

#include "compiler/graph.hpp"

namespace ranvier::compiler {

// A graph's live instructions, with operands first and effects last. Random draws keep their numbers.
std::vector<core::Instruction> linearize(const Graph& graph);

// Lowers the programs of one population or connection, which share one numbering of random draws.
class Lowering {
 public:
  explicit Lowering(Draft& draft) : draft_(draft) {}

  core::Range program(const Graph& graph);
  // Splits a neuron's update into phases at its collectives, and adds scratch variables to pass values
  // between the phases.
  core::Range phases(const Graph& graph, std::uint32_t neurons);

 private:
  Draft& draft_;
  std::int32_t draws_ = 0;
};

}  // namespace ranvier::compiler

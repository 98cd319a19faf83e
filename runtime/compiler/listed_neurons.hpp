// Turns the indices or names in a table of synapses into neurons.
#pragma once

#include "compiler/connection_end.hpp"
#include "compiler/synapse_table.hpp"

namespace ranvier::compiler {

struct ListedEnd {
  const ConnectionEnd& end;
  std::size_t column;
};

// Each row's neuron at one end, numbered within its slice. An index counts within the slice too, and a name
// belongs to the whole population.
std::vector<std::uint32_t> listed_neurons(const SynapseTable& table, ListedEnd own, ListedEnd other);

}  // namespace ranvier::compiler

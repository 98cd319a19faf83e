// Finds in one pass over the rows that a population needs too many cores. Partitioning it would take many
// passes.
#pragma once

#include "compiler/wiring.hpp"

namespace ranvier::compiler {

// A lower bound on the cores that the incoming synapses need. It is tightest if `block` consecutive neurons
// are slightly too many for one core.
std::uint64_t least_cores(std::uint32_t neurons, std::span<const Wiring* const> incoming,
                          const core::Budget& limit, std::uint32_t block);

}  // namespace ranvier::compiler

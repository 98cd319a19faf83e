// Shows in one reading of its rows that a population needs too many cores, where splitting it takes many.
#pragma once

#include "compiler/wiring.hpp"

namespace ranvier::compiler {

// A lower bound on the cores that the incoming synapses take. It is tightest if a run of `block` neurons is a
// little too much for one core.
std::uint64_t least_cores(std::uint32_t neurons, std::span<const Wiring* const> incoming,
                          const core::Budget& limit, std::uint32_t block);

}  // namespace ranvier::compiler

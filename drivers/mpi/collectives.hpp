// Sums, extremes and winners over blocks of neurons that lie on several ranks.
#pragma once

#include "mpi/emulator.hpp"
#include "mpi/exchange.hpp"
#include "mpi/share.hpp"

namespace ranvier::mpi {

// How many phases of a step end in such collectives.
uint32_t cut_phases(const core::ImageView& tables, const Division& division);

// Every rank calls this after that phase's leg. It reads the keys from the emulator, and writes the results.
void combine_across(const core::ImageView& tables, const Division& division, const Share& share,
                    uint32_t phase, const Emulator& emulator, Exchange& exchange);

// A whole variable of a share.
std::vector<int32_t> read_variable(const Emulator& emulator, const Share& share, uint32_t own_variable);

}  // namespace ranvier::mpi

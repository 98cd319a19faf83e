// The stages that add to DAs: delivering spikes, and finishing a connection's sums.
#pragma once

#include "targets/c/routine.hpp"

namespace ranvier::kernels::c {

// These two give the body of a function.
string print_delivery(Routine& routine, const Stage& stage);
string print_finish(Routine& routine, const Stage& stage);

// Adds a term to the DA of the neuron `target`, after a delay that is a uint32_t or a number.
string add_to_accumulator(Routine& routine, uint32_t connection, const string& delay, const string& term);

}  // namespace ranvier::kernels::c

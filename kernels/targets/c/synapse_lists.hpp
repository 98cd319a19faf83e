// The order of a probe that lists synapses: by post and then by pre, although loops visit them by pre.
#pragma once

#include "targets/c/export.hpp"
#include "targets/c/network.hpp"

namespace ranvier::kernels::c {

// The most entries that the list can have.
uint64_t list_length(const Network& network, const Output& output);
// For each listed synapse of indexed rows or of a shared kernel, in the order of the loops, its place in the
// list.
Values list_places(const Network& network, const Output& output);

}  // namespace ranvier::kernels::c

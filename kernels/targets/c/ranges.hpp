// Finds which arrays change and which values they can hold, so that each gets the narrowest type, constants
// stay in flash, and checks that cannot fail are left out.
#pragma once

#include "targets/c/network.hpp"

namespace ranvier::kernels::c {

// Sets each array's `range` and `changes`, and each connection's `weights` and `sums`.
void find_ranges(Network& network);

}  // namespace ranvier::kernels::c

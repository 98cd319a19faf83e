// NAME_self_test, which replays recorded inputs and compares a hash of each step's outputs with the
// reference's.
#pragma once

#include "targets/c/routine.hpp"

namespace ranvier::kernels::c {

// The body of that function. The request must have a replay.
string print_self_test(const Context& context);

}  // namespace ranvier::kernels::c

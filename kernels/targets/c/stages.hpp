// Prints each stage of the step IR as a function.
#pragma once

#include "targets/c/routine.hpp"

namespace ranvier::kernels::c {

// Returns the statements of a step that call it. They are empty if the stage does nothing.
string print_stage(const Context& context, const Stage& stage);

}  // namespace ranvier::kernels::c

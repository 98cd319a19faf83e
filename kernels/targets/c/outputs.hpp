// The functions that copy what the probes name into the outputs.
#pragma once

#include "targets/c/routine.hpp"

namespace ranvier::kernels::c {

// The condition that an output is written in this step; empty if it always is.
string is_written(const SourceFile& file, const Output& output);

// Returns the statements of a step that write one output.
string print_output(const Context& context, std::size_t number);

}  // namespace ranvier::kernels::c

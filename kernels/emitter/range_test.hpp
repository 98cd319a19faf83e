// A test of a synapse pass's variables that, where it holds, shows that none of the pass's checks can fail.
#pragma once

#include "emitter/function_writer.hpp"

namespace ranvier::kernels {

// A condition that reads the variables of every source and of the tile's targets. Empty if the pass has no
// checks, or if small values do not rule out an overflow.
std::string emit_range_test(FunctionWriter& out, const Stage& stage);

}  // namespace ranvier::kernels

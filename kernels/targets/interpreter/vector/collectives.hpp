// Collectives, with memory to spare for a quicker choice of the top k than the reference machine's.
#pragma once

#include "targets/interpreter/vector/lane_program.hpp"

namespace ranvier::kernels {

void combine(LaneContext& context, const core::Phase& phase);

}  // namespace ranvier::kernels

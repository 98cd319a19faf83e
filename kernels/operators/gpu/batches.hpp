// Reorders calls so that independent calls of the same kernel can be launched together.
#pragma once

#include "support/processor.hpp"

namespace ranvier::gpu_operators {

// A batch has one entry and one geometry. Run in order, the batches give what the calls give.
std::vector<std::vector<operators::Call>> gather_batches(std::span<const operators::Call> calls);

}  // namespace ranvier::gpu_operators

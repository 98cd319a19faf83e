// Reorders calls so that those which are alike, and need nothing of each other, can be launched together.
#pragma once

#include "support/processor.hpp"

namespace ranvier::factory {

// A batch has one entry and one geometry. Run in order, the batches give what the calls give.
std::vector<std::vector<operators::Call>> gather_batches(std::span<const operators::Call> calls);

}  // namespace ranvier::factory

// A step of operators as CUDA graphs, which are launched without waiting for one another.
#pragma once

#include "factory/gpu/workshop.hpp"

namespace ranvier::factory {

std::unique_ptr<operators::Routine> make_routine(Workshop& workshop,
                                                 std::vector<operators::Passage> passages);

}  // namespace ranvier::factory

// Verifies a scheduled program, so that a mistake in a pass or a format is an error and not a rare wrong
// result.
#pragma once

#include "ir/program.hpp"

namespace ranvier::kernels {

// Describes the first hazard that no barrier covers, or another broken rule. Empty if there is none.
std::string find_fault(const Program& program);

}  // namespace ranvier::kernels

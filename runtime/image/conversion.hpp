// Computes a live key's words from its value. <ranvier/abi/live_keys.h> defines the steps.
#pragma once

#include <ranvier/abi/live_keys.h>

#include <span>
#include <vector>

namespace ranvier {

// Replaces `results`. They are empty if there is no result, as for a step that does not exist.
void apply_conversion(std::span<const ranvier_conversion_step> steps, double x, std::vector<double>& results);

}  // namespace ranvier

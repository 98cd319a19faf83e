// Interval analysis of programs that compute in floats. It follows a value both as an integer and as a float,
// since the SDK's functions work on a float's bits.
#pragma once

#include <cmath>
#include <functional>

#include "core/intervals.hpp"

namespace ranvier::compiler {

// By default, all that a lane can hold.
struct RealRange {
  static RealRange of_bits(core::Interval bits);
  static RealRange of_floats(float min, float max, bool may_be_nan = false);

  core::Interval bits;
  float min = -HUGE_VALF;
  float max = HUGE_VALF;
  bool may_be_nan = true;
};

// What a program may emit. `input` gives the range of each instruction that loads or takes something.
RealRange emitted_range(std::span<const core::Instruction> code,
                        const std::function<RealRange(const core::Instruction&)>& input);

}  // namespace ranvier::compiler

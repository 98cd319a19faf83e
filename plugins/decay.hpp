// Exponential decay in integers.
#pragma once

#include <bit>
#include <cmath>
#include <ranvier/sdk/value.hpp>

namespace ranvier {

// x * share, rounded down, with as many fraction bits as the factor can have. The share lies in 0..1.
inline Value share_of(Value x, double share) {
  const int bits = share < 0.49 ? 32 : 30;
  const auto factor = static_cast<unsigned>(std::lround(std::ldexp(share, bits)));
  if (std::has_single_bit(factor)) return x >> (bits - std::countr_zero(factor));
  return scale(x, static_cast<int>(factor), bits, Round::down);
}

}  // namespace ranvier

// A lane's 32 bits as a float32, and the float opcodes that are more than one C++ operator.
#pragma once

#include <bit>
#include <climits>
#include <cstdint>

namespace ranvier::core {

constexpr int canonical_nan = 0x7fc00000;
constexpr int infinity_bits = 0x7f800000;
constexpr int magnitude_bits = 0x7fffffff;  // all but the sign

constexpr float as_float(int bits) { return std::bit_cast<float>(bits); }
constexpr bool is_nan(int bits) { return (bits & magnitude_bits) > infinity_bits; }
constexpr bool is_finite(int bits) { return (bits & magnitude_bits) < infinity_bits; }

// Processors differ in the NaNs that they make, so every one becomes the same.
constexpr int float_bits(float value) {
  const int bits = std::bit_cast<int>(value);
  return is_nan(bits) ? canonical_nan : bits;
}

// Maps a float's bits to an integer that rises with the float, and back.
constexpr int ordered_bits(int bits) { return bits < 0 ? bits ^ magnitude_bits : bits; }

constexpr int float_to_int(int bits) {
  if (is_nan(bits)) return 0;
  const float value = as_float(bits);
  return value >= 0x1p31F ? INT_MAX : value <= -0x1p31F ? INT_MIN : static_cast<int>(value);
}

// Works digit by digit in integers, since the firmware has no maths library.
constexpr int float_sqrt(int bits) {
  if ((bits & magnitude_bits) == 0 || bits == infinity_bits) return bits;
  if (bits < 0 || is_nan(bits)) return canonical_nan;
  constexpr std::uint32_t leading_one = 1U << 23;
  int exponent = bits >> 23;
  std::uint32_t digits = exponent == 0 ? bits << 1 : (bits & (leading_one - 1)) | leading_one;
  for (; digits < leading_one; digits <<= 1) --exponent;
  // The root has 25 bits. No root lies halfway between two floats, so the last bit alone decides the
  // rounding.
  std::uint64_t rest = std::uint64_t{digits} << (exponent % 2 != 0 ? 25 : 26);
  std::uint64_t root = 0;
  for (std::uint64_t bit = std::uint64_t{1} << 48; bit != 0; bit >>= 2) {
    const bool fits = rest >= root + bit;
    if (fits) rest -= root + bit;
    root = (root >> 1) + (fits ? bit : 0);
  }
  return ((exponent + 125) / 2 << 23) + static_cast<int>((root + 1) >> 1);
}

}  // namespace ranvier::core

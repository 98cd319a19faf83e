// The modes of the built-in operator primitives, and the arithmetic that kernels share.
#pragma once

#include <cmath>
#include <cstdint>

namespace ranvier {
inline namespace sdk {

enum class Reduction : std::uint8_t { sum, mean, min, max, argmin, argmax };
enum class Likeness : std::uint8_t { dot, cosine, distance_sq };
enum class Scattering : std::uint8_t { add, subtract, replace };
enum class Combination : std::uint8_t {
  add,
  sub,
  mul,
  every,
  any,
  majority,
  odd,
  even,
  equal,
  implies,
  mod,
  div
};

// With more than two operands, `a` is the sum of all but the last.
inline float combined(Combination mode, float a, float b, int operands = 2) {
  switch (mode) {
    case Combination::add: return a + b;
    case Combination::sub: return a - b;
    case Combination::mul:
    case Combination::every: return a * b;
    case Combination::any: return a + b >= 1 ? 1 : 0;
    case Combination::majority: return 2 * (a + b) >= static_cast<float>(operands) ? 1 : 0;
    case Combination::odd: return std::abs(std::fmod(std::trunc(a + b), 2.0F)) == 1 ? 1 : 0;
    case Combination::even: return std::fmod(std::trunc(a + b), 2.0F) == 0 ? 1 : 0;
    case Combination::equal: return a == b ? 1 : 0;
    case Combination::implies: return a <= b ? 1 : 0;
    case Combination::mod: return b == 0 ? 0 : static_cast<float>(a - b * std::floor(double{a} / b));
    default: return b == 0 ? 0 : static_cast<float>(std::trunc(double{a} / b));
  }
}

// The divisor that normalises a vector with this squared length. It is 1 for a vector near zero.
inline float unit_divisor(float square) { return square <= 1e-12F ? 1 : std::sqrt(square); }

// Rounds a float to an index in 0..cells-1. Returns -1 if it is out of range or not finite.
inline int as_index(float number, int cells) {
  const double rounded = std::rint(number);
  return rounded >= 0 && rounded < cells ? static_cast<int>(rounded) : -1;
}

// Whether an FFT length has no prime factor above 5. Other lengths are transformed several times more slowly.
constexpr bool is_quick_length(int length) {
  for (int factor = 2; factor <= 5; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

}  // namespace sdk
}  // namespace ranvier

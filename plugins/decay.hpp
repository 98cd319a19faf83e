// Exponential decay in integers, with dither so that small values decay at the right average rate.
#pragma once

#include <bit>
#include <cmath>
#include <ranvier/sdk/variables.hpp>

namespace ranvier {

// A fixed-point number in 0..1, with as many fractional bits as a 32-bit factor allows.
class Fraction {
 public:
  explicit Fraction(double fraction)
      : bits_(fraction < 0.49 ? 32 : 30),
        factor_(static_cast<unsigned>(std::lround(std::ldexp(fraction, bits_)))) {}

  // x times the fraction, rounded down. Without dither, a decay stalls once x is below 1 / fraction.
  [[nodiscard]] Value of(Value x) const {
    if (std::has_single_bit(factor_)) return x >> (bits_ - std::countr_zero(factor_));
    return scale(x, static_cast<int>(factor_), bits_, Round::down);
  }

  // The part of the product that `of` rounds away, in units of 2^-30.
  [[nodiscard]] Value remainder(Value x) const {
    const Value low_bits = wrap(x * static_cast<int>(factor_), 32);
    return bits_ == 32 ? shift_right_unsigned(low_bits, 2) : low_bits & Unsigned{30}.max;
  }

  // Dither to add to x: it covers 0..1 / fraction evenly over the steps. With it, `of` is right on average
  // even for the smallest x, and still gives 0 for 0. Every lane has the same offset, so it costs a lane one
  // addition.
  [[nodiscard]] Value offset(const Hook& s) const {
    if (factor_ == 0) return 0;
    const auto span = std::min<std::int64_t>(((std::int64_t{1} << bits_) - 1) / factor_ + 1, 1 << 30);
    return scale(weyl_sequence(s, golden_ratio), static_cast<int>(span), 30, Round::down);
  }

  // The fractional parts of two irrational numbers, in units of 2^-32.
  static constexpr unsigned golden_ratio = 0x9e3779b9;
  static constexpr unsigned root_of_two = 0x6a09e667;

  // A Weyl (low-discrepancy) sequence: the fractional part of step * irrational, in units of 2^-30.
  static Value weyl_sequence(const Hook& s, unsigned irrational) {
    return shift_right_unsigned(wrap(s.step() * static_cast<int>(irrational), 32), 2);
  }

 private:
  int bits_;
  unsigned factor_;
};

}  // namespace ranvier

// Exponential decay in integers, with dither so that small values decay at the right average rate.
#pragma once

#include <bit>
#include <cmath>
#include <ranvier/keys.hpp>

namespace ranvier {

// The fractional parts of two irrational numbers, in units of 2^-32.
constexpr unsigned golden_ratio = 0x9e3779b9;
constexpr unsigned root_of_two = 0x6a09e667;

// A fixed-point number in 0..1, with as many fractional bits as a 32-bit factor allows.
struct Fraction {
  static constexpr double least_coarse = 0.49;  // from here on it has 30 bits, and not 32

  explicit Fraction(double fraction)
      : bits(fraction < least_coarse ? 32 : 30),
        factor(static_cast<int>(std::lround(std::ldexp(fraction, bits)))) {}

  // x times the fraction, rounded down. Without dither, a decay stalls once x is below 1 / fraction.
  [[nodiscard]] Value of(Value x) const {
    const auto magnitude = static_cast<unsigned>(factor);
    return std::has_single_bit(magnitude) ? x >> (bits - std::countr_zero(magnitude))
                                          : scale(x, factor, bits, Round::down);
  }

  // 1 / fraction, which is how far dither must reach.
  [[nodiscard]] int span() const {
    return factor == 0 ? 0
                       : static_cast<int>(
                             std::min<std::int64_t>(((std::int64_t{1} << bits) - 1) / factor + 1, 1 << 30));
  }

  int bits;
  int factor;
};

// The fraction of a value that each neuron loses in a step.
class Leak {
 public:
  Leak(Model* model, const std::string& name)
      : bits_(model, name + "_bits"), factor_(model, name + "_factor"), span_(model, name + "_span") {}

  // [in prepare] As Coefficient::fill, where `lost` gives the fraction.
  template <class Lost, class... Keys>
  void fill(Lost lost, const Keys&... keys) {
    bits_.fill([&](auto... values) { return Fraction(lost(values...)).bits; }, keys...);
    factor_.fill([&](auto... values) { return Fraction(lost(values...)).factor; }, keys...);
    span_.fill([&](auto... values) { return Fraction(lost(values...)).span(); }, keys...);
    first_ = Fraction(lost(keys[0]...));
  }

  // As Fraction::of.
  [[nodiscard]] Value of(Value x) const {
    if (!bits_.varies() && !factor_.varies()) return first_.of(x);
    return select(bits_ == 32, scale(x, factor_, 32, Round::down), scale(x, factor_, 30, Round::down));
  }

  // Dither to add to x: it covers 0..1 / fraction evenly over the steps. With it, `of` is right on average
  // even for the smallest x, and still gives 0 for 0. Lanes of one fraction have the same offset, so it costs
  // each one addition.
  [[nodiscard]] Value offset(const Hook& s) const {
    if (span_.is(0)) return 0;
    // A Weyl (low-discrepancy) sequence: the fractional part of step * golden_ratio, in units of 2^-30.
    const Value phase = shift_right_unsigned(wrap(s.step() * static_cast<int>(golden_ratio), 32), 2);
    return scale(phase, span_, 30, Round::down);
  }

 private:
  Coefficient bits_;
  Coefficient factor_;
  Coefficient span_;
  Fraction first_{0};
};

}  // namespace ranvier

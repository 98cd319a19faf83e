// The distributions that a key may name, with PyNN's names and parameters.
#pragma once

#include <ranvier/abi/plugin.h>

#include <cmath>
#include <cstdint>

#include "compiler/formula.hpp"

namespace ranvier::compiler {

// Draws by inverting the cumulative distribution function. So each draw takes one random number, and leaving
// out a tail only narrows the range of that number.
class RandomDistribution {
 public:
  static std::vector<std::string> names();

  // Leaves the formula's arithmetic to the caller.
  explicit RandomDistribution(const Formula& formula);

  // `fraction` is uniform between 0 and 1. The result rises with it.
  double operator()(double fraction) const { return quantile(first_ + (last_ - first_) * fraction); }
  // The extremes for a fraction of 32 bits.
  [[nodiscard]] double least() const { return (*this)(0x1p-33); }
  [[nodiscard]] double greatest() const { return (*this)(1 - 0x1p-33); }

  // Leaves out what lies beyond low..high, as drawing again would. Returns the share of draws that it left
  // out.
  double truncate(double low, double high);
  // Truncates it so that the formula's arithmetic, and any rounding, give a number in a key's range. Refuses
  // to leave out more than a negligible tail.
  void fit(const Formula& formula, const ranvier_parameter& key);

 private:
  enum class Family : std::uint8_t { uniform, uniform_int, normal, lognormal, exponential };

  [[nodiscard]] double quantile(double p) const;
  // The least p in first_..last_ whose quantile is above x.
  [[nodiscard]] double share_up_to(double x) const;

  Family family_ = Family::uniform;
  double location_ = 0;
  double width_ = 1;
  double floor_ = -HUGE_VAL;  // a draw beyond these two is set to them
  double ceiling_ = HUGE_VAL;
  double first_ = 0;  // the range of cumulative probability that is drawn from
  double last_ = 1;
};

}  // namespace ranvier::compiler

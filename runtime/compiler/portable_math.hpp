// Functions that give the same bits on every host. C libraries differ in the last bit of theirs; the four
// basic operations and the square root do not.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace ranvier::compiler {

// ln((1 + z) / (1 - z)) for |z| < 0.18, to 10 digits.
inline double log_ratio(double z) {
  const double s = z * z;
  return 2 * z * (1 + s * (1.0 / 3 + s * (1.0 / 5 + s * (1.0 / 7 + s * (1.0 / 9 + s * (1.0 / 11))))));
}

inline double portable_log(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t exponent = (bits - std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2)) >> 52;
  const auto near_one = std::bit_cast<double>(bits - (exponent << 52));
  return static_cast<double>(exponent) * std::numbers::ln2 + log_ratio((near_one - 1) / (near_one + 1));
}

// ln(1 - p) for p < 1, which stays accurate for a small p.
inline double log_of_complement(double p) { return p < 0.25 ? log_ratio(-p / (2 - p)) : portable_log(1 - p); }

// To 12 digits. x counts as no more than 700 in size.
inline double portable_exp(double x) {
  x = std::clamp(x, -700.0, 700.0);
  const auto twos = static_cast<std::int64_t>(x * std::numbers::log2e + (x < 0 ? -0.5 : 0.5));
  const double r = x - static_cast<double>(twos) * std::numbers::ln2;
  double series = 0;
  for (const double factor : {1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
                              1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0})
    series = series * r + factor;
  return series * std::bit_cast<double>((twos + 1023) << 52);
}

// Halves go to the even integer, as in NumPy. Adding 2^52 leaves no bits for a fraction, and is far quicker
// than a call. A larger x is whole already.
inline double nearest_integer(double x) {
  const double size = std::abs(x);
  return size < 0x1p52 ? std::copysign(size + 0x1p52 - 0x1p52, x) + 0.0 : x;
}

// The standard normal distribution's quantile for 0 < p < 1, to 8 digits, by Acklam's rational approximation.
inline double normal_quantile(double p) {
  const auto polynomial = [](double x, std::initializer_list<double> factors) {
    double sum = 0;
    for (const double factor : factors) sum = sum * x + factor;
    return sum;
  };
  if (const double tail = std::min(p, 1 - p); tail < 0.02425) {
    const double q = std::sqrt(-2 * portable_log(tail));
    const double lower =
        polynomial(q, {-7.784894002430293e-3, -3.223964580411365e-1, -2.400758277161838, -2.549732539343734,
                       4.374664141464968, 2.938163982698783}) /
        polynomial(q, {7.784695709041462e-3, 3.224671290700398e-1, 2.445134137142996, 3.754408661907416, 1});
    return p < 0.5 ? lower : -lower;
  }
  const double q = p - 0.5;
  return q *
         polynomial(q * q, {-3.969683028665376e1, 2.209460984245205e2, -2.759285104469687e2,
                            1.383577518672690e2, -3.066479806614716e1, 2.506628277459239}) /
         polynomial(q * q, {-5.447609879822406e1, 1.615858368580409e2, -1.556989798598866e2,
                            6.680131188771972e1, -1.328068155288572e1, 1});
}

}  // namespace ranvier::compiler

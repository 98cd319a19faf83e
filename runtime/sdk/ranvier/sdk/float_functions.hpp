// Elementary functions and random draws, as fixed sequences of opcodes, so that every device gives the same
// bits. An error is in units in the last place (ulp) of the exact result.
#pragma once

#include <ranvier/sdk/float.hpp>
#include <ranvier/sdk/variables.hpp>

namespace ranvier {
inline namespace sdk {
namespace internal {

// The coefficients start with that of the highest power.
inline Float polynomial(Float x, std::initializer_list<double> coefficients) {
  Float sum = *coefficients.begin();
  for (const double coefficient : std::span(coefficients).subspan(1)) sum = sum * x + coefficient;
  return sum;
}

// Integer arithmetic on a float's bits, which `checks_overflow` must not check.
inline Value unchecked(Value a) { return Value::record(RANVIER_OP_MODULAR, 0, a); }

inline Float power_of_two(Value exponent) { return Float::from_bits(unchecked((exponent + 127) << 23)); }

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr double ln2_high = 355.0 / 512;
constexpr double ln2_low = 0.6931471805599453 - ln2_high;

// e^x is 2^exponent * (1 + rest).
struct Exponential {
  Value exponent;
  Float rest;
};

// For |x| below 2^15.
inline Exponential split_exponential(Float x) {
  const Float rounder = 0x1.8p23;  // adding it leaves the nearest integer in the low bits
  const Float shifted = x * 1.4426950408889634 + rounder;
  const Float n = shifted - rounder;
  const Float r = (x - n * ln2_high) - n * ln2_low;
  // A least-squares fit of (e^r - 1 - r) / r^2 at Chebyshev nodes, for |r| up to ln 2 / 2.
  const Float curve = polynomial(r, {0.00139336765, 0.00836319756, 0.041666463, 0.166665763, 0.5});
  return {unchecked(shifted.bits() - rounder.bits()), r + r * r * curve};
}

// sin(x + shift * pi), for a shift of 0 or 1/2.
inline Float shifted_sine(Float x, double shift) {
  const Float rounder = 0x1.8p23;
  const Float shifted = (x * 0.3183098861837907 + shift) + rounder;
  const Float n = (shifted - rounder) - shift;
  // pi in three parts. The first two have so few bits that their products with a small n are exact.
  const Float r = ((x - n * 3.140625) - n * 0.0009675025939941406) - n * 1.509957990978376e-7;
  const Float curve =
      polynomial(r * r, {1.0 / 6227020800, -1.0 / 39916800, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6});
  const Float sine = min(max(r + r * (r * r * curve), -1), 1);
  const Float signed_sine = Float::from_bits(sine.bits() ^ unchecked(shifted.bits() << 31));
  return select(is_less(abs(x), 0x1p22), signed_sine, Float::from_bits(0x7fc00000));
}

}  // namespace internal

// Correctly rounded.
template <RealValue A>
Float sqrt(const A& x) {
  return internal::float_operation(RANVIER_OP_FSQRT, Float(x));
}

// Within 1.5 ulp.
template <RealValue A>
Float exp(const A& x) {
  const auto [exponent, rest] = internal::split_exponential(min(max(x, -104), 89));
  // Two factors reach the subnormals and infinity, which one exponent cannot.
  const Value half = exponent >> 1;
  return (rest + 1) * internal::power_of_two(half) * internal::power_of_two(exponent - half);
}

// e^x - 1, within 3 ulp.
template <RealValue A>
Float expm1(const A& x) {
  const auto [exponent, rest] = internal::split_exponential(min(max(x, -20), 89));
  // Halving a tiny `rest` would round it.
  const Float half = internal::power_of_two(exponent - 1);
  return select(exponent == 0, rest, (half * rest + (half - 0.5)) * 2);
}

// (e^x - 1) / x, and 1 at 0, within 4 ulp while e^x is finite. Rates of ion channels and the exponential
// Euler method need it.
template <RealValue A>
Float exprel(const A& x) {
  return select(internal::is_equal(x, 0), 1, expm1(x) / x);
}

// The natural logarithm, within 1.5 ulp.
template <RealValue A>
Float log(const A& number) {
  using internal::unchecked;
  const Float x = number;
  const Mask is_subnormal = x.bits() < 0x00800000;
  const Value bits = select(is_subnormal, x * 0x1p24, x).bits();
  // x is 2^e * (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const Value e = unchecked(bits - Float(0.7071067811865476).bits()) >> 23;
  const Float f = Float::from_bits(unchecked(bits - (e << 23))) - 1;
  const Float n = to_float(e - select(is_subnormal, 24, 0));
  // ln(1 + f) is 2 artanh(s). The polynomial is a fit of that series' later terms.
  const Float s = f / (f + 2);
  const Float later = s * s * internal::polynomial(s * s, {0.295810938, 0.399887472, 0.666666865});
  const Float result = n * internal::ln2_high + (f - (s * (f - later) - n * internal::ln2_low));
  const Float infinity = Float::from_bits(0x7f800000);
  const Float beyond = select(internal::is_equal(x, 0), -infinity,
                              select(internal::is_equal(x, infinity), x, Float::from_bits(0x7fc00000)));
  return select(internal::is_less(0, x) && internal::is_less(x, infinity), result, beyond);
}

// Within 3.5 ulp.
template <RealValue A>
Float tanh(const A& x) {
  const Float grown = expm1(min(abs(x), 10) * 2);
  return Float::from_bits((grown / (grown + 2)).bits() | (Float(x).bits() & Bounds{}.min));
}

// ln(1 + x), within 4 ulp. The factor makes up for the rounding of 1 + x.
template <RealValue A>
Float log1p(const A& x) {
  const Float sum = x + 1;
  const Float factor = select(internal::is_less(sum, 0x1p30), x / (sum - 1), 1);
  return select(internal::is_equal(sum, 1), x, log(sum) * factor);
}

// Within 4 ulp while e^|x| is finite.
template <RealValue A>
Float sinh(const A& x) {
  const Float grown = expm1(abs(x));
  const Float twice = grown + select(internal::is_less(grown, 0x1p30), grown / (grown + 1), 1);
  return Float::from_bits((twice * 0.5).bits() | (Float(x).bits() & Bounds{}.min));
}

// Within 3 ulp while e^|x| is finite.
template <RealValue A>
Float cosh(const A& x) {
  const Float grown = exp(abs(x));
  return (grown + 1 / grown) * 0.5;
}

// These two are within 2^-22 of the exact result for |x| up to 8192, and then within |x| * 2^-23. From 2^22
// on, where floats lie half a radian apart, they give a NaN.
template <RealValue A>
Float sin(const A& x) {
  return internal::shifted_sine(x, 0);
}
template <RealValue A>
Float cos(const A& x) {
  return internal::shifted_sine(x, 0.5);
}

// The greatest whole number that is not above x.
template <RealValue A>
Float floor(const A& x) {
  const Float whole = to_float(Value::record(RANVIER_OP_FTOI, 0, Float(x).bits()));
  return select(internal::is_less(abs(x), 0x1p23), select(internal::is_less(x, whole), whole - 1, whole), x);
}

template <RealValue A>
Float ceil(const A& x) {
  return -floor(-x);
}

// x - floor(x / y) * y, which lies between 0 and y. Its error is that of a float of the size of x.
template <class A, class B>
  requires RealOperands<A, B>
Float mod(const A& x, const B& y) {
  const Float rest = x - floor(x / y) * y;
  return min(max(rest, min(Float(y), 0)), max(Float(y), 0));
}

// x^n for a whole n, by multiplication. Within |n| ulp.
template <RealValue A>
Float pow(const A& x, int n) {
  if (n == 0) return 1;
  if (n < 0) return 1 / (pow(x, -(n + 1)) * x);
  if (n == 1) return x;
  const Float root = pow(x, n / 2);
  return n % 2 == 0 ? root * root : root * root * x;
}

// x^y, within 2 + 3 |y ln x| ulp. It is 1 if y is 0, and otherwise a NaN for a negative x, unless y is a
// plain whole number.
template <class A, class B>
  requires RealOperands<A, B> && (!std::same_as<B, int>)
Float pow(const A& x, const B& y) {
  if constexpr (std::is_arithmetic_v<B>) {
    const auto number = static_cast<double>(y);
    if (number == std::trunc(number) && std::abs(number) <= 1024) return pow(x, static_cast<int>(number));
  }
  return select(internal::is_equal(y, 0), 1, exp(y * log(Float(x))));
}

// A fresh draw from [0, 1), in steps of 2^-24.
inline Float uniform(const Hook& s) { return to_float(s.random(24)) * 0x1p-24; }

// A fresh draw from the standard normal distribution, by Box and Muller's method. It takes two random
// numbers, and never exceeds 6.56.
inline Float normal(const Hook& s) {
  const Float radius = sqrt(abs(log(to_float(s.random(31) | 1) * 0x1p-31) * 2));
  const Float angle = to_float(s.random() | 1) * 0x1p-31;  // in right angles, from -1 to 1
  const Float sine = angle * internal::polynomial(angle * angle, {0.000151675122, -0.00467415061,
                                                                  0.0796899199, -0.645963788, 1.57079637});
  return radius * sine;
}

}  // namespace sdk
}  // namespace ranvier

// The kinds of key that the models in real units share.
#pragma once

#include <ranvier/keys.hpp>
#include <ranvier/real.hpp>

namespace standard {

using namespace ranvier;

inline NumberSpec<double> any(double fallback, const char* doc) { return {.fallback = fallback, .doc = doc}; }
inline NumberSpec<double> from_zero(double fallback, const char* doc) {
  return {.min = 0, .fallback = fallback, .doc = doc};
}
// A time constant, a capacitance or another divisor.
inline NumberSpec<double> positive(double fallback, const char* doc) {
  return {.min = 1e-9, .fallback = fallback, .doc = doc};
}

// x after one step of an exponential decay. As a factor, e^(-dt / tau) would lose digits of a long tau.
inline Float decayed(Float x, Float tau, double dt) { return x + x * expm1(-dt / tau); }

}  // namespace standard

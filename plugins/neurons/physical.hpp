// For neurons whose keys are in mV and ms, and whose state counts in 2^-16 mV.
#pragma once

#include <ranvier/neuron.hpp>

#include "../decay.hpp"

namespace ranvier::physical {

inline NumberSpec<double> potential(double fallback, const char* doc) {
  return {.min = -1000, .max = 1000, .fallback = fallback, .doc = doc};
}

inline NumberSpec<double> duration(double fallback, const char* doc) {
  return {.min = 1e-6, .max = 1e6, .fallback = fallback, .doc = doc};
}

inline int fixed(double millivolts) { return to_fixed(millivolts, 16); }

// What x loses in one step.
inline Value leak(Value x, const Real& dt, const Real& tau) { return share_of(x, -std::expm1(-*dt / *tau)); }

}  // namespace ranvier::physical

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

// These models do not follow the network's dt.
inline void warn_of_other_step(const Check& c, const PerNeuron<double>& own, double network) {
  if (!own.given() && own[0] != network)
    c.warn(own, "it is {} ms by default, and does not follow the network's dt of {} ms", own[0], network);
}

inline int fixed(double millivolts) { return to_fixed(millivolts, 16); }

inline Conversion to_fixed_millivolts() { return Conversion().times(0x1p16).round(); }

// The fraction of a value that decays in one step, given its time constant.
inline double fraction_lost(double dt, double tau) { return -std::expm1(-dt / tau); }

inline Value decayed(const Step& s, Value x, const Leak& lost) {
  return x - lost.of(dither(x, lost.offset(s)));
}

// How far v moves in one step toward its resting potential plus a current.
inline Value approach(const Step& s, Value v, Value current, Value rest, const Leak& lost) {
  return lost.of(current + dither(rest, lost.offset(s)) - v);
}

}  // namespace ranvier::physical

// Fixed-point steps that the Loihi neuron models share.
#pragma once

#include <cmath>
#include <ranvier/keys.hpp>
#include <ranvier/neuron.hpp>

namespace ranvier::loihi {

constexpr Signed state_bits{24};
constexpr int decay_unit = 4096;
constexpr int input_shift = 6;  // inputs and thresholds count in 64ths of the state's unit

inline Value decay(Value x, Value parts_lost) {
  return scale(x, decay_unit - parts_lost, 12, Round::toward_zero);
}

// The range is symmetric, so -2^23 never appears.
inline Value fit24(Value x) { return fit(x, {-state_bits.max, state_bits.max}, Beyond::saturates); }

// Loihi adds 1 to the current's decay, so that 4095 clears the current in one step.
inline Value next_current(Value current, Value parts_lost, Value input) {
  return fit(decay(current, parts_lost + 1) + (input << input_shift), state_bits);
}

inline NumberSpec<int> initial_state(const char* doc) {
  return {.min = state_bits.min, .max = state_bits.max, .fallback = 0, .doc = doc};
}

// value * 2^shift, truncated toward zero. Refuses the key if the result does not fit 24 bits.
inline int to_state_units(const Check& c, const Key& key, double value, int shift) {
  const double scaled = std::trunc(std::ldexp(value, shift));
  if (scaled < state_bits.min || scaled > state_bits.max) {
    c.fail(key, "{} times 2^{} is {}, outside the 24-bit range {}..{}", value, shift, scaled, state_bits.min,
           state_bits.max);
  }
  return static_cast<int>(scaled);
}

// Makes a word follow a live key as `to_state_units` converts it.
inline void follow_in_state_units(const Check& c, Word& word, LiveKey<double>& key, int shift) {
  for (const double value : key.values()) to_state_units(c, key, value, shift);
  key.narrow(std::ldexp(state_bits.min, -shift), std::ldexp(state_bits.max, -shift));
  word.follow(key, Conversion().times(std::ldexp(1, shift)).then(RANVIER_TRUNCATE));
}

struct Biased : Neuron {
  LivePerNeuron bias_mant{
      this,
      "bias_mant",
      {.min = -4096, .max = 4095, .fallback = 0, .doc = "Added to v in every step, times 2^bias_exp"}};
  LivePerNeuron bias_exp{
      this, "bias_exp", {.min = 0, .max = 7, .fallback = 0, .doc = "Exponent of the bias"}};

  Biased() { checks_overflow = true; }

  [[nodiscard]] Value next_voltage(Value voltage, Value parts_lost, Value current) const {
    return fit24(decay(voltage, parts_lost) + current + (bias_mant << bias_exp));
  }
};

}  // namespace ranvier::loihi

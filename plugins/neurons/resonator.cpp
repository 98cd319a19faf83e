// Resonate-and-fire neurons: a complex state that turns and decays in every step.
#include <numbers>

#include "loihi.hpp"

using namespace ranvier;

namespace {

struct Resonator : Neuron {
  PerNeuron<double> period{this, "period", {.doc = "Steps in one turn"}};
  PerNeuron<double> alpha{
      this, "alpha", {.min = 0, .max = 1, .doc = "Fraction of the amplitude lost in a step"}};
  Param decay_bits{this, "decay_bits", {.min = 1, .max = 16, .doc = "Fraction bits of the rotation"}};
  Param state_exp{
      this, "state_exp", {.min = 0, .max = 7, .fallback = 0, .doc = "Fraction bits of the state"}};
  LiveKey<double> vth{this, "vth", {.fallback = 1, .doc = "Threshold"}, RANVIER_PER_NEURON};
  State real{this, "real", loihi::state_bits};
  State imag{this, "imag", loihi::state_bits};
  Dendrite a_real_in{this, "a_real_in"};
  Dendrite a_imag_in{this, "a_imag_in"};
  Coefficient sine{this, "sine"};
  Coefficient cosine{this, "cosine"};
  Word threshold{this, "threshold"};

  void prepare(Check& c) override {
    const auto angle = [](double steps) { return 2 * std::numbers::pi / steps; };
    for (const double steps : period.values()) {
      if (steps <= 0 || !std::isfinite(angle(steps))) c.fail(period, "{} is not above 0", steps);
    }
    const auto damped = [&](double part, double lost) {
      return loihi::to_state_units(c, period, (1 - lost) * part, *decay_bits);
    };
    sine.fill([&](double steps, double lost) { return damped(std::sin(angle(steps)), lost); }, period, alpha);
    cosine.fill([&](double steps, double lost) { return damped(std::cos(angle(steps)), lost); }, period,
                alpha);
    loihi::follow_in_state_units(c, threshold, vth, *state_exp);
  }

  [[nodiscard]] Value part(Value factor, Value state) const {
    return scale(state, factor, *decay_bits, Round::toward_zero);
  }

  // Clamps the input so that the shift cannot wrap. An input at the limit overflows the state anyway.
  [[nodiscard]] Value drive(Value input) const {
    return saturate(input, Signed{30 - *state_exp}) << state_exp;
  }

  [[nodiscard]] Value next_real() const {
    return loihi::fit24(part(cosine, real) - part(sine, imag) + drive(a_real_in));
  }
  [[nodiscard]] Value next_imag() const {
    return loihi::fit24(part(sine, real) + part(cosine, imag) + drive(a_imag_in));
  }
};

struct Rf : Resonator {
  void step(Step& s) const override {
    const Value re = next_real();
    const Value im = next_imag();
    s.spike(re >= threshold && im >= 0 && imag < 0);
    s.set(real, re);
    s.set(imag, im);
  }
};

struct RfIzhikevich : Resonator {
  void step(Step& s) const override {
    const Value re = next_real();
    const Value im = next_imag();
    const Mask fired = im >= threshold;
    s.spike(fired);
    s.set(real, select(fired, 0, re));
    s.set(imag, select(fired, threshold - 1, im));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Rf>("rf", "Resonates, and fires as it crosses the real axis above the threshold"),
               neuron<RfIzhikevich>("rf_iz", "Resonates, fires on its imaginary part and resets"))

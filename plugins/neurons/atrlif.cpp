// A leaky neuron with an adaptive threshold and a refractory state.
#include "loihi.hpp"

using namespace ranvier;

namespace {

NumberSpec<double> fraction(double fallback, const char* doc, double max = 1) {
  return {.min = 0, .max = max, .fallback = fallback, .doc = doc};
}

// A decay in 4096ths, rounded up, which matches Lava's results.
int decay_parts(const Real& delta) { return static_cast<int>(std::ceil(*delta * loihi::decay_unit)); }

struct AtrLif : loihi::Biased {
  Real delta_i{this, "delta_i", fraction(0.4, "Decay of the current", 4095.0 / 4096)};
  Real delta_v{this, "delta_v", fraction(0.4, "Decay of the voltage")};
  Real delta_theta{this, "delta_theta", fraction(0.2, "Decay of the threshold toward theta_0")};
  Real delta_r{this, "delta_r", fraction(0.2, "Decay of the refractory state")};
  Real theta_0{this, "theta_0", {.fallback = 5, .doc = "Resting threshold"}};
  Real theta_step{this, "theta_step", {.fallback = 3.75, .doc = "Rise of the threshold at a spike"}};
  InitialState i{this, "i", loihi::initial_state("Current before step 1")};
  InitialState v{this, "v", loihi::initial_state("Voltage before step 1")};
  InitialState r{this, "r", loihi::initial_state("Refractory state before step 1")};
  State theta{this, "theta", loihi::state_bits};
  Dendrite a_in{this, "a_in"};
  int resting = 0;
  int rise = 0;

  void prepare(Check& c) override {
    resting = loihi::to_state_units(c, theta_0, *theta_0, loihi::input_shift);
    rise = loihi::to_state_units(c, theta_step, *theta_step, loihi::input_shift);
    theta.start_with({resting});
  }

  void step(Step& s) const override {
    s.set(i, loihi::next_current(i, decay_parts(delta_i), a_in));
    s.set(v, next_voltage(v, decay_parts(delta_v), i));
    const Value threshold = loihi::decay(theta - resting, decay_parts(delta_theta)) + resting;
    const Value refractory = loihi::decay(r, decay_parts(delta_r));
    const Mask fired = v - refractory >= threshold;
    s.spike(fired);
    s.set(r, refractory + select(fired, 2 * threshold, 0));
    s.set(theta, threshold + select(fired, rise, 0));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<AtrLif>("atrlif", "A lif with an adaptive threshold and a refractory state"))

// A leaky neuron with an adaptive threshold and a refractory state.
#include "loihi.hpp"

using namespace ranvier;

namespace {

NumberSpec<double> fraction(double fallback, const char* doc, double max = 1) {
  return {.min = 0, .max = max, .fallback = fallback, .doc = doc};
}

// A decay in 4096ths, rounded up, which matches Lava's results.
int decay_parts(double delta) { return static_cast<int>(std::ceil(delta * loihi::decay_unit)); }

struct AtrLif : loihi::Biased {
  PerNeuron<double> delta_i{this, "delta_i", fraction(0.4, "Decay of the current", 4095.0 / 4096)};
  PerNeuron<double> delta_v{this, "delta_v", fraction(0.4, "Decay of the voltage")};
  PerNeuron<double> delta_theta{this, "delta_theta", fraction(0.2, "Decay of the threshold toward theta_0")};
  PerNeuron<double> delta_r{this, "delta_r", fraction(0.2, "Decay of the refractory state")};
  LiveKey<double> theta_0{this, "theta_0", {.fallback = 5, .doc = "Resting threshold"}, RANVIER_PER_NEURON};
  LiveKey<double> theta_step{
      this, "theta_step", {.fallback = 3.75, .doc = "Rise of the threshold at a spike"}, RANVIER_PER_NEURON};
  InitialState i{this, "i", loihi::initial_state("Current before step 1")};
  InitialState v{this, "v", loihi::initial_state("Voltage before step 1")};
  InitialState r{this, "r", loihi::initial_state("Refractory state before step 1")};
  State theta{this, "theta", loihi::state_bits};
  Dendrite a_in{this, "a_in"};
  Word resting{this, "resting"};
  Word rise{this, "rise"};
  Coefficient i_lost{this, "i_lost"};
  Coefficient v_lost{this, "v_lost"};
  Coefficient theta_lost{this, "theta_lost"};
  Coefficient r_lost{this, "r_lost"};

  void prepare(Check& c) override {
    loihi::follow_in_state_units(c, resting, theta_0, loihi::input_shift);
    loihi::follow_in_state_units(c, rise, theta_step, loihi::input_shift);
    theta.start_with({resting.values().begin(), resting.values().end()});
    i_lost.fill(decay_parts, delta_i);
    v_lost.fill(decay_parts, delta_v);
    theta_lost.fill(decay_parts, delta_theta);
    r_lost.fill(decay_parts, delta_r);
  }

  void step(Step& s) const override {
    s.set(i, loihi::next_current(i, i_lost, a_in));
    s.set(v, next_voltage(v, v_lost, i));
    const Value threshold = loihi::decay(theta - resting, theta_lost) + resting;
    const Value refractory = loihi::decay(r, r_lost);
    const Mask fired = v - refractory >= threshold;
    s.spike(fired);
    s.set(r, refractory + select(fired, 2 * threshold, 0));
    s.set(theta, threshold + select(fired, rise, 0));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<AtrLif>("atrlif", "A lif with an adaptive threshold and a refractory state"))

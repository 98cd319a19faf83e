// The current-based neuron of Vogels and Abbott's network. State and weights count in 2^-16 mV.
#include "physical.hpp"
#include "start_values.hpp"

using namespace ranvier;
using namespace ranvier::physical;

namespace {

struct CubaLif : Neuron {
  PerNeuron<double> step_length{this, "dt", duration(0.1, "Length of a step, ms")};
  PerNeuron<double> tau_m{this, "tau_m", duration(20, "Time constant of v, ms")};
  PerNeuron<double> tau_e{this, "tau_e", duration(5, "Time constant of ge, ms")};
  PerNeuron<double> tau_i{this, "tau_i", duration(10, "Time constant of gi, ms")};
  LiveKey<double> rest{this, "rest", potential(-49, "Resting potential, mV"), RANVIER_PER_NEURON};
  LiveKey<double> threshold{this, "threshold", potential(-50, "Fires when v exceeds it, mV"),
                            RANVIER_PER_NEURON};
  PerNeuron<double> reset{this, "reset", potential(-60, "v after a spike, mV")};
  NeuronParam refractory{
      this, "refractory", {.min = 0, .fallback = 50, .doc = "Steps for which v then stays there"}};
  PerNeuron<double> v_low{this, "v_low", potential(-60, "v starts uniform from here, mV")};
  PerNeuron<double> v_high{this, "v_high", potential(-50, "to here, mV")};
  State v{this, "v"};
  State ge{this, "ge"};
  State gi{this, "gi"};
  State wait{this, "wait", Unsigned{31}};
  Dendrite excitation{this, "excitation"};
  Dendrite inhibition{this, "inhibition"};
  Word resting{this, "resting"};
  Word highest_quiet{this, "highest_quiet"};
  Coefficient after_spike{this, "after_spike"};
  Leak v_leak{this, "v_leak"};
  Leak ge_leak{this, "ge_leak"};
  Leak gi_leak{this, "gi_leak"};

  CubaLif() { checks_overflow = true; }

  void prepare(Check& c) override {
    warn_of_other_step(c, step_length, dt());
    require_order(c, v_low, v_high);
    v.start_with(uniform_start(draw(), population.size(), v_low, v_high, fixed));
    resting.follow(rest, to_fixed_millivolts());
    highest_quiet.follow(threshold, to_fixed_millivolts());
    after_spike.fill(fixed, reset);
    v_leak.fill(fraction_lost, step_length, tau_m);
    ge_leak.fill(fraction_lost, step_length, tau_e);
    gi_leak.fill(fraction_lost, step_length, tau_i);
  }

  void step(Step& s) const override {
    const Value excited = ge + excitation;
    const Value inhibited = gi + inhibition;
    const Value moved = v + select(wait > 0, 0, approach(s, v, excited + inhibited, resting, v_leak));
    const Mask fired = moved > highest_quiet;
    s.spike(fired);
    s.set(v, select(fired, after_spike, moved));
    s.set(wait, select(fired, refractory, max(wait - 1, 0)));
    s.set(ge, decayed(s, excited, ge_leak));
    s.set(gi, decayed(s, inhibited, gi_leak));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<CubaLif>("cuba_lif", "A current-based lif with excitatory and inhibitory currents"))

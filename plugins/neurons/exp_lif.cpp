// The neuron of Potjans and Diesmann's microcircuit. State and weights count in 2^-16 mV.
#include "../distributions.hpp"
#include "physical.hpp"

using namespace ranvier;
using namespace ranvier::physical;

namespace {

struct ExpLif : Neuron {
  PerNeuron<double> step_length{this, "dt", duration(0.1, "Length of a step, ms")};
  PerNeuron<double> tau_m{this, "tau_m", duration(10, "Time constant of v, ms")};
  PerNeuron<double> tau_s{this, "tau_s", duration(0.5, "Time constant of i, ms")};
  LiveKey<double> rest{this, "rest", potential(-65, "Resting potential, mV"), RANVIER_PER_NEURON};
  LiveKey<double> threshold{this, "threshold", potential(-50, "Fires when v reaches it, mV"),
                            RANVIER_PER_NEURON};
  PerNeuron<double> reset{this, "reset", potential(-65, "v after a spike, mV")};
  NeuronParam refractory{
      this, "refractory", {.min = 0, .fallback = 20, .doc = "Steps for which v then stays there"}};
  PerNeuron<double> v_mean{this, "v_mean", potential(-58, "v starts normal with this mean, mV")};
  PerNeuron<double> v_deviation{
      this, "v_deviation", {.min = 0, .max = 1000, .fallback = 5, .doc = "and this deviation, mV"}};
  State v{this, "v"};
  State i{this, "i"};
  State wait{this, "wait", Unsigned{31}};
  Dendrite a_in{this, "a_in"};
  Word resting{this, "resting"};
  Word highest_quiet{this, "highest_quiet"};
  Coefficient after_spike{this, "after_spike"};
  Leak v_leak{this, "v_leak"};
  Leak i_leak{this, "i_leak"};

  ExpLif() { checks_overflow = true; }

  // The reset must be below the threshold, so that a refractory neuron cannot fire.
  void check(Check& c) const override {
    for (std::uint64_t n = 0; n < std::max(reset.size(), threshold.size()); ++n) {
      if (fixed(reset[n]) >= fixed(threshold[n]))
        c.fail(reset, "{} is not below the threshold, which is {}", reset[n], threshold[n]);
    }
  }

  void prepare(Check& c) override {
    warn_of_other_step(c, step_length, dt());
    constexpr double grid = 1024;  // samples per standard deviation
    std::vector<int> start(population.size());
    Distribution::rounded_normal(0, grid, -HUGE_VAL, HUGE_VAL).sample(draw(), 0, 0, start);
    for (std::size_t n = 0; n < start.size(); ++n)
      start[n] = fixed(v_mean[n] + v_deviation[n] * start[n] / grid);
    v.start_with(std::move(start));
    after_spike.fill(fixed, reset);
    threshold.limit(std::ldexp(after_spike.bounds().max + 1, -16), HUGE_VAL, "it must stay above 'reset'");
    highest_quiet.follow(threshold, to_fixed_millivolts().plus(-1));
    resting.follow(rest, to_fixed_millivolts());
    v_leak.fill(fraction_lost, step_length, tau_m);
    i_leak.fill(fraction_lost, step_length, tau_s);
  }

  void step(Step& s) const override {
    const Value current = i + a_in;
    const Value moved = v + select(wait > 0, 0, approach(s, v, current, resting, v_leak));
    const Mask fired = moved > highest_quiet;
    s.spike(fired);
    s.set(v, select(fired, after_spike, moved));
    s.set(wait, select(fired, refractory, max(wait - 1, 0)));
    s.set(i, decayed(s, current, i_leak));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<ExpLif>("exp_lif", "A current-based lif with one current that decays exponentially"))

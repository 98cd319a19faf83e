// The neuron of Potjans and Diesmann's microcircuit. State and weights count in 2^-16 mV.
#include "../distributions.hpp"
#include "physical.hpp"

using namespace ranvier;
using namespace ranvier::physical;

namespace {

struct ExpLif : Neuron {
  Real dt{this, "dt", duration(0.1, "Length of a step, ms")};
  Real tau_m{this, "tau_m", duration(10, "Time constant of v, ms")};
  Real tau_s{this, "tau_s", duration(0.5, "Time constant of i, ms")};
  Real rest{this, "rest", potential(-65, "Resting potential, mV")};
  Real threshold{this, "threshold", potential(-50, "Fires when v reaches it, mV")};
  Real reset{this, "reset", potential(-65, "v after a spike, mV")};
  Param refractory{
      this, "refractory", {.min = 0, .fallback = 20, .doc = "Steps for which v then stays there"}};
  Real v_mean{this, "v_mean", potential(-58, "v starts normal with this mean, mV")};
  Real v_deviation{
      this, "v_deviation", {.min = 0, .max = 1000, .fallback = 5, .doc = "and this deviation, mV"}};
  State v{this, "v"};
  State i{this, "i"};
  State wait{this, "wait", Unsigned{31}};
  Dendrite a_in{this, "a_in"};

  ExpLif() { checks_overflow = true; }

  // The reset must be below the threshold, so that a refractory neuron cannot fire.
  void check(Check& c) const override {
    if (fixed(*reset) >= fixed(*threshold)) {
      c.fail(reset, "{} is not below the threshold, which is {}", *reset, *threshold);
    }
  }

  void prepare(Check& /*c*/) override {
    constexpr double grid = 1024;  // samples per standard deviation
    std::vector<int> start(population.size());
    Distribution::rounded_normal(0, grid, -HUGE_VAL, HUGE_VAL).sample(draw(), 0, 0, start);
    for (int& value : start) value = fixed(*v_mean + *v_deviation * value / grid);
    v.start_with(std::move(start));
  }

  void step(Step& s) const override {
    const Value current = i + a_in;
    const Value moved = v + select(wait > 0, 0, approach(s, v, current, fixed(*rest), leak(dt, tau_m)));
    const Mask fired = moved > fixed(*threshold) - 1;
    s.spike(fired);
    s.set(v, select(fired, fixed(*reset), moved));
    s.set(wait, select(fired, refractory, max(wait - 1, 0)));
    s.set(i, decayed(s, current, leak(dt, tau_s)));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<ExpLif>("exp_lif", "A current-based lif with one current that decays exponentially"))

// The current-based neuron of Vogels and Abbott's network. State and weights count in 2^-16 mV.
#include <cmath>
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

NumberSpec<double> potential(double fallback, const char* doc) {
  return {.min = -1000, .max = 1000, .fallback = fallback, .doc = doc};
}

NumberSpec<double> duration(double fallback, const char* doc) {
  return {.min = 1e-6, .max = 1e6, .fallback = fallback, .doc = doc};
}

int fixed(double millivolts) { return static_cast<int>(std::lround(millivolts * 65536)); }

struct CubaLif : Neuron {
  Real dt{this, "dt", duration(0.1, "Length of a step, ms")};
  Real tau_m{this, "tau_m", duration(20, "Time constant of v, ms")};
  Real tau_e{this, "tau_e", duration(5, "Time constant of ge, ms")};
  Real tau_i{this, "tau_i", duration(10, "Time constant of gi, ms")};
  Real rest{this, "rest", potential(-49, "Resting potential, mV")};
  Real threshold{this, "threshold", potential(-50, "Fires when v exceeds it, mV")};
  Real reset{this, "reset", potential(-60, "v after a spike, mV")};
  Param refractory{
      this, "refractory", {.min = 0, .fallback = 50, .doc = "Steps for which v then stays there"}};
  Real v_low{this, "v_low", potential(-60, "v starts uniform from here, mV")};
  Real v_high{this, "v_high", potential(-50, "to here, mV")};
  State v{this, "v"};
  State ge{this, "ge"};
  State gi{this, "gi"};
  State wait{this, "wait", Unsigned{31}};
  Dendrite excitation{this, "excitation"};
  Dendrite inhibition{this, "inhibition"};

  void prepare(Check& c) override {
    if (*v_low > *v_high) c.fail(v_low, "{} is above v_high, which is {}", *v_low, *v_high);
    std::vector<int> start(population.size());
    draw().uniform(0, 0, {fixed(*v_low), fixed(*v_high)}, start);
    v.start_with(std::move(start));
  }

  // x * (1 - exp(-dt / tau)), with as many fraction bits as the factor can have.
  [[nodiscard]] Value leak(Value x, const Real& tau) const {
    const double share = -std::expm1(-*dt / *tau);
    const int bits = share < 0.49 ? 32 : 30;
    return scale(x, static_cast<int>(std::lround(std::ldexp(share, bits))), bits, Round::down);
  }

  void step(Step& s) const override {
    const Value excited = ge + excitation;
    const Value inhibited = gi + inhibition;
    const Value moved = v + select(wait > 0, 0, leak(excited + inhibited + fixed(*rest) - v, tau_m));
    const Mask fired = moved > fixed(*threshold);
    s.spike(fired);
    s.set(v, select(fired, fixed(*reset), moved));
    s.set(wait, select(fired, refractory, max(wait - 1, 0)));
    s.set(ge, excited - leak(excited, tau_e));
    s.set(gi, inhibited - leak(inhibited, tau_i));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<CubaLif>("cuba_lif", "A current-based lif with excitatory and inhibitory currents"))

// A leaky integrate-and-fire neuron with delta synapses: input is added straight to v. Its keys have the same
// unit as its weights.
#include <ranvier/neuron.hpp>

#include "../decay.hpp"

using namespace ranvier;

namespace {

struct DeltaLif : Neuron {
  Real leak{this, "leak", {.min = 0, .max = 1, .doc = "Fraction of v lost in each step"}};
  Param threshold{this, "threshold", {.doc = "Fires when v exceeds it"}};
  Param reset{this, "reset", {.fallback = 0, .doc = "v after a spike"}};
  Param v_low{this, "v_low", {.fallback = 0, .doc = "v starts uniform from here"}};
  Param v_high{this, "v_high", {.fallback = 0, .doc = "to here"}};
  State v{this, "v"};
  Dendrite a_in{this, "a_in"};

  DeltaLif() { checks_overflow = true; }

  void prepare(Check& c) override {
    if (*v_low > *v_high) c.fail(v_low, "{} is above v_high, which is {}", *v_low, *v_high);
    std::vector<int> start(population.size());
    draw().uniform(0, 0, {*v_low, *v_high}, start);
    v.start_with(std::move(start));
  }

  void step(Step& s) const override {
    const Value kept = v - Fraction(*leak).of(v);
    const Value charged = kept + a_in;
    const Mask fired = charged > threshold;
    s.spike(fired);
    s.set(v, select(fired, reset, charged));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<DeltaLif>("delta_lif", "A lif whose input joins v at once"))

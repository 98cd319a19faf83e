// A leaky integrate-and-fire neuron with delta synapses: input is added straight to v. Its keys have the same
// unit as its weights.
#include <ranvier/neuron.hpp>

#include "../decay.hpp"
#include "start_values.hpp"

using namespace ranvier;

namespace {

struct DeltaLif : Neuron {
  PerNeuron<double> leak{this, "leak", {.min = 0, .max = 1, .doc = "Fraction of v lost in each step"}};
  LiveParam threshold{this, "threshold", {.doc = "Fires when v exceeds it"}, RANVIER_PER_NEURON};
  NeuronParam reset{this, "reset", {.fallback = 0, .doc = "v after a spike"}};
  PerNeuron<int> v_low{this, "v_low", {.fallback = 0, .doc = "v starts uniform from here"}};
  PerNeuron<int> v_high{this, "v_high", {.fallback = 0, .doc = "to here"}};
  State v{this, "v"};
  Dendrite a_in{this, "a_in"};
  Leak lost{this, "leak"};

  DeltaLif() { checks_overflow = true; }

  void prepare(Check& c) override {
    require_order(c, v_low, v_high);
    v.start_with(uniform_start(draw(), population.size(), v_low, v_high, std::identity()));
    lost.fill(std::identity(), leak);
  }

  void step(Step& s) const override {
    const Value kept = v - lost.of(v);
    const Value charged = kept + a_in;
    const Mask fired = charged > threshold;
    s.spike(fired);
    s.set(v, select(fired, reset, charged));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<DeltaLif>("delta_lif", "A lif whose input joins v at once"))

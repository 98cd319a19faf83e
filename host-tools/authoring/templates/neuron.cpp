// A leaky integrator, which fires and starts again from 0.
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

struct Leaky : Neuron {
  Param leak{this,
             "leak",
             {.min = 0, .max = 4096, .fallback = 256, .doc = "Fraction of v lost per step, in 4096ths"}};
  Live threshold{this, "threshold", {.min = 1, .fallback = 1000, .doc = "Fires when v exceeds it"}};
  State v{this, "v", Signed{24}};
  Dendrite input{this, "input"};

  // This runs once, when the network is compiled, and records what devices do in every step.
  void step(Step& s) const override {
    const Value kept = scale(v, 4096 - leak, 12, Round::toward_zero);
    // A v outside its 24 bits stops the run, unless the network's `overflow` lets it saturate.
    const Value charged = fit(kept + input, Signed{24}, Beyond::saturates);
    const Mask fired = charged > threshold;
    s.spike(fired);
    s.set(v, select(fired, 0, charged));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Leaky>("my_model", "A leaky integrate-and-fire neuron"))

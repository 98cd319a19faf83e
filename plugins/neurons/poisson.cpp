// A source of random spikes. It has no DA, so nothing can feed it.
#include <ranvier/keys.hpp>
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

struct Poisson : Neuron {
  LiveKey<double> probability{
      this, "probability", {.min = 0, .max = 1, .doc = "Chance of a spike in each step"}, RANVIER_PER_NEURON};
  Word cutoff{this, "bar"};  // which a uniform 31-bit draw exceeds with that chance, even if it is 0 or 1

  void prepare(Check& /*c*/) override {
    cutoff.follow(probability, Conversion().times(-0x1p31).round().plus(Bounds{}.max));
  }

  void step(Step& s) const override { s.spike(s.random(31) > cutoff); }
};

}  // namespace

RANVIER_PLUGIN(neuron<Poisson>("poisson", "A source that spikes with a probability in each step"))

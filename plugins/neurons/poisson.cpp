// A source of random spikes. It has no DA, so nothing can feed it.
#include <cmath>
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

struct Poisson : Neuron {
  PerNeuron<double> probability{
      this, "probability", {.min = 0, .max = 1, .doc = "Chance of a spike in each step"}};
  State cutoff{this, "bar", {}, Kept::hidden};

  // The cutoff that a uniform 31-bit draw exceeds with this chance, which may be 0 or 1.
  static int cutoff_for(double chance) {
    return static_cast<int>(std::numeric_limits<int>::max() - std::llround(std::ldexp(chance, 31)));
  }

  void prepare(Check& /*c*/) override {
    if (probability.is_scalar()) {
      cutoff.omit();
      return;
    }
    std::vector<int> cutoffs(probability.size());
    std::ranges::transform(probability.values(), cutoffs.begin(), cutoff_for);
    cutoff.start_with(std::move(cutoffs));
  }

  void step(Step& s) const override {
    const Value drawn = s.random(31);
    s.spike(drawn > (cutoff.exists() ? Value(cutoff) : Value(cutoff_for(probability[0]))));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Poisson>("poisson", "A source that spikes with a probability in each step"))

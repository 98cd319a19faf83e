// Each ordered pair is joined with one probability. Rows are drawn on demand, so no list of them exists.
#include "loihi.hpp"

using namespace ranvier;

namespace {

struct Random : loihi::Messaging {
  Real probability{
      this, "probability", {.min = 0, .max = 1, .doc = "Chance of each pair, a neuron with itself included"}};
  Array<int> given_weights{
      this, "weights", {.doc = "One constant, or [low, high] to draw and store one for each synapse"}};
  Array<int> given_delays{
      this, "delays", {.min = 0, .max = 4095, .fallback = 0, .doc = "One constant, or [low, high]"}};
  Field weights{this, "weights", {}};
  Delay delays{this, "delays", {0, 0}};

  void check(Check& c) const override {
    for (const Array<int>* range : {&given_weights, &given_delays}) {
      if (!range->is_scalar() && !range->shape().is({2})) {
        c.fail(*range, "its shape is {}, but it is one number or [low, high]", range->shape());
      }
      if ((*range)[0] > (*range)[1]) c.fail(*range, "low, {}, is above high, {}", (*range)[0], (*range)[1]);
    }
    constexpr auto limit = std::numeric_limits<Index>::max();
    const double expected = *probability * static_cast<double>(pre.size() * post.size());
    if (expected > limit) {
      c.fail(probability, "it gives about {} synapses, and a connection holds at most {}",
             static_cast<std::uint64_t>(expected), limit);
    }
  }

  void prepare(Check& c) override {
    Messaging::prepare(c);
    weights.set_bounds(given_weights.bounds());
    delays.set_bounds(given_delays.bounds());
  }

  void row(Index source, Row& r) const override {
    std::vector<Index> targets;
    draw().subset(source, 0, *probability, static_cast<Index>(post.size()), targets);
    if (!r.needs_fields() || (given_weights.is_scalar() && given_delays.is_scalar())) {
      for (const Index target : targets) r.add(target);
      return;
    }
    std::vector<int> drawn_weights(targets.size());
    std::vector<int> drawn_delays(targets.size());
    draw().uniform(source, 1, weights.bounds(), drawn_weights);
    draw().uniform(source, 2, delays.bounds(), drawn_delays);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      r.add(targets[i], weights(drawn_weights[i]), delays(drawn_delays[i]));
    }
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Random>("random", "Pairs drawn with one probability, with 32-bit weights"))

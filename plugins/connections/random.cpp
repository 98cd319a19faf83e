// Each ordered pair is joined with one probability. Rows are drawn on demand, so no list of them exists.
#include <ranvier/connectivity.hpp>

#include "loihi.hpp"

using namespace ranvier;

namespace {

struct Random : loihi::Messaging {
  Connectivity connectivity{this, {.only_probability = true, .purpose = 0}};
  PerSynapse<int> given_weights{this,
                                connectivity,
                                "weights",
                                {.doc = "One constant, or [low, high] or a distribution to draw them"},
                                1};
  PerSynapse<int> given_delays{this,
                               connectivity,
                               "delays",
                               {.min = 0, .max = 4095, .fallback = 0, .doc = "Further steps, given likewise"},
                               2};
  Field weights{this, "weights", {}};
  Delay delays{this, "delays", {0, 0}};

  void prepare(Check& c) override {
    Messaging::prepare(c);
    weights.set_bounds(given_weights.bounds());
    delays.set_bounds(given_delays.bounds());
  }

  void row(Index source, Row& r) const override {
    connectivity.add_row(source, r, given_weights.into(weights), given_delays.into(delays));
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Random>("random", "Pairs drawn with one probability, with 32-bit weights"))

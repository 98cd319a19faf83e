// Synapses that never change, wired by any of the rules.
#include <ranvier/connectivity.hpp>

using namespace ranvier;

namespace {

struct Static : Connection {
  Connectivity connectivity{this};
  PerSynapse<int> given_weights{
      this, connectivity, "weights", {.doc = "A number, an array, a distribution or a column"}};
  PerSynapse<int> given_delays{
      this,
      connectivity,
      "delays",
      {.min = 0, .max = 4095, .fallback = 0, .doc = "Further steps, given likewise"}};
  Field weights{this, "weights", {}};
  Delay delays{this, "delays", {0, 0}};

  void prepare(Check& c) override {
    graded = c.pre_is_graded();
    weights.set_bounds(given_weights.bounds());
    delays.set_bounds(given_delays.bounds());
  }

  void row(Index source, Row& r) const override {
    connectivity.add_row(source, r, given_weights.into(weights), given_delays.into(delays));
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Static>("static", "Any wiring rule or a table of synapses, with 32-bit weights"))

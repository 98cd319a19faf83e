// Every source reaches every target, and a synapse grows when both spike in one step.
#include <ranvier/connection.hpp>

using namespace ranvier;

namespace {

struct Hebbian : Connection {
  Matrix<int> given{this, "weights", {.min = -128, .max = 127, .doc = "[post, pre], or one number for all"}};
  Live gain{this, "gain", {.min = -127, .max = 127, .fallback = 1, .doc = "What a synapse then gains"}};
  LiveFlag learning{this, "learning", {.fallback = true, .doc = "Off freezes the weights"}};
  Field weights{this, "weights", Signed{8}};
  SourceState sent{this, "sent"};
  State fired{this, "fired"};

  Hebbian() { rows = Rows::dense; }

  // The host asks for rows in any order, on any thread, and more than once.
  void row(Index source, Row& r) const override {
    for (Index target = 0; target < post.size(); ++target) r.add(weights(given(target, source)));
  }

  // This runs once, when the network is compiled, and records what devices do in every step.
  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) { s.set(sent, s.payload()); });
    p.targets({}, [&](TargetPass& s) { s.set(fired, s.payload()); });
    p.synapses({.gate = &learning, .target_flag = &fired}, [&](SynapsePass& s) {
      s.set(weights, saturate(weights + select(sent != 0, gain, 0), weights.bounds()));
    });
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Hebbian>("my_model", "A full matrix of Hebbian synapses"))

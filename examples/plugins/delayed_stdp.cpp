// Chosen pairs, each with a delay, that learn from the time at which a spike arrives and not when it left.
#include <ranvier/connection.hpp>

using namespace ranvier;

namespace {

struct DelayedStdp : Connection {
  Pairs pairs{this};
  PerPair<int> given_weights{this, pairs, "weights", {.min = 0, .max = 4095, .doc = "Before step 1"}};
  PerPair<int> given_delays{this, pairs, "delays", {.min = 0, .max = 29, .fallback = 0, .doc = "Steps"}};
  Param gain{this, "gain", {.min = 0, .max = 4095, .fallback = 64, .doc = "If it arrives as 'to' fires"}};
  Param loss{this, "loss", {.min = 0, .max = 4095, .fallback = 64, .doc = "If it arrives a step later"}};
  Real keep{this, "keep", {.min = 0, .max = 1, .fallback = 0.9, .doc = "Fraction kept per step apart"}};
  LiveFlag learning{this, "learning", {.fallback = true, .doc = "Off freezes the weights"}};
  Field weights{this, "weights", Unsigned{12}};
  Delay delays{this, "delays", {0, 0}};
  SourceState x{this, "x"};              // the trace of each of the last `span` steps
  SourceState history{this, "history"};  // bit k: it spiked k steps ago
  State y{this, "y"};
  State fired{this, "fired"};
  int span = 0;

  void prepare(Check& /*c*/) override {
    delays.set_bounds(given_delays.bounds());
    x.set_width(span = delays.bounds().max + 2);
  }

  void row(Index source, Row& r) const override {
    for (const Index i : pairs.from(source))
      r.add(pairs.target(i), weights(given_weights[i]), delays(given_delays[i]));
  }

  [[nodiscard]] Value x_before(const Hook& s, Value steps) const {
    return x[s.clock(span) - steps + select(s.clock(span) < steps, span, 0)];
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      s.set(x, s.clock(span), select(s.payload() != 0, gain, scale(x_before(s, 1), *keep, Round::down)));
      s.set(history, (history << 1 | (s.payload() != 0).bit()) & Unsigned{span}.max);
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(y, select(fired != 0, loss, scale(y, *keep, Round::down)));
      s.set(fired, s.payload());
    });
    p.synapses({.gate = &learning, .source_flag = &history, .target_flag = &fired}, [&](SynapsePass& s) {
      const Value change = select(fired != 0, x_before(s, delays + 1), 0) - (history >> (delays + 1) & 1) * y;
      s.set(weights, saturate(weights + change, weights.bounds()));
    });
  }
};

}  // namespace

RANVIER_PLUGIN(connection<DelayedStdp>("delayed_stdp", "Chosen pairs with delays and STDP"))

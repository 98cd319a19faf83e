// Additive STDP on dense rows, with one trace for each source and one for each target.
#include "../decay.hpp"
#include "loihi.hpp"

using namespace ranvier;

namespace {

constexpr int full_weight = 32768;
// A trace counts in 2^-9 of a weight's unit, and rests at half a unit, so that a bare shift rounds it to the
// nearest.
constexpr int trace_bits = 9;
constexpr int trace_rest = 1 << (trace_bits - 1);

NumberSpec<double> amount(const char* doc) {
  return {.min = 0, .max = full_weight, .fallback = 128, .doc = doc};
}

NumberSpec<double> decay(const char* doc) { return {.min = 1e-6, .max = 1, .fallback = 0.05, .doc = doc}; }

int jump(const Real& size) { return to_fixed(*size, trace_bits); }

struct Stdp : Connection {
  Array<int> given_weights{this,
                           "weights",
                           {.min = 0,
                            .max = full_weight,
                            .doc = "Before step 1: one number, [post, pre], or [low, high] to draw them"}};
  Real potentiation{this, "potentiation", amount("What a weight gains if source and target spike together")};
  Real depression{this, "depression", amount("What it loses if they do")};
  Real x_decay{this, "x_decay", decay("Share that a source's trace loses in each step")};
  Real y_decay{this, "y_decay", decay("Share that a target's trace loses in each step")};
  LiveFlag learning{this, "learning", {.fallback = true, .doc = "Off freezes the weights"}};
  Field weights{this, "weights", {0, full_weight}};
  SourceState x{this, "x", {trace_rest, 1 << 30}};
  SourceState source_spiked{this, "source_spiked", {}, Kept::hidden};
  State y{this, "y", {trace_rest, 1 << 30}};
  State target_spiked{this, "target_spiked", {}, Kept::hidden};

  Stdp() { rows = Rows::dense; }

  [[nodiscard]] bool is_drawn() const { return given_weights.shape().is({2}); }

  void check(Check& c) const override {
    if (!is_drawn()) {
      require_matrix(c, given_weights, post, pre);
    } else if (given_weights[0] > given_weights[1]) {
      c.fail(given_weights, "low, {}, is above high, {}", given_weights[0], given_weights[1]);
    }
    require_room(c, potentiation, x_decay);
    require_room(c, depression, y_decay);
  }

  static void require_room(const Check& c, const Real& size, const Real& share) {
    constexpr int limit = 1 << (29 - trace_bits);
    if (*size / *share <= limit) return;
    c.fail(size, "{} / {} is {}, and a trace holds at most {}", size.key(), share.key(), *size / *share,
           limit);
  }

  void prepare(Check& /*c*/) override {
    x.start_with({trace_rest});
    y.start_with({trace_rest});
  }

  void row(Index source, Row& r) const override {
    std::vector<int> drawn(is_drawn() ? post.size() : 0);
    if (is_drawn()) draw().uniform(source, 0, given_weights.bounds(), drawn);
    for (std::uint64_t target = 0; target < post.size(); ++target) {
      r.add(weights(drawn.empty() ? given_weights[target * pre.size() + source] : drawn[target]));
    }
  }

  static Value traced(Value trace, Value payload, const Real& size, const Real& share) {
    const Value kept = trace - share_of(trace - trace_rest, *share);
    return kept + select(payload == 0, 0, jump(size));
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      s.set(x, traced(x, s.payload(), potentiation, x_decay));
      s.set(source_spiked, s.payload());
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(y, traced(y, s.payload(), depression, y_decay));
      s.set(target_spiked, s.payload());
    });
    p.synapses({.gate = &learning, .source_flag = &source_spiked},
               [&](SynapsePass& s) { s.set(weights, max(weights - (y >> trace_bits), 0)); });
    p.synapses({.gate = &learning, .target_flag = &target_spiked},
               [&](SynapsePass& s) { s.set(weights, min(weights + (x >> trace_bits), full_weight)); });
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Stdp>("stdp", "A full matrix of 16-bit weights that learn from spike traces"))

// Additive STDP on any wiring, with one trace for each source and one for each target.
#include <array>
#include <ranvier/connectivity.hpp>

#include "../decay.hpp"

using namespace ranvier;

namespace {

constexpr int full_weight = 32768;
// A trace counts in 2^-9 of a weight's unit, and rests at half a unit.
constexpr int trace_bits = 9;
constexpr int trace_rest = 1 << (trace_bits - 1);

NumberSpec<double> amount(const char* doc) {
  return {.min = 0, .max = full_weight, .fallback = 128, .doc = doc};
}

NumberSpec<double> decay(const char* doc) { return {.min = 1e-6, .max = 1, .fallback = 0.05, .doc = doc}; }

// A hash of the step number, by MurmurHash3's finalizer. All lanes use the same bits, since a random draw for
// each synapse would cost more than the rest of the rule.
Value noise(const Pass& s, int seed) {
  Value bits = s.step() ^ seed;
  for (const auto& [shift, factor] : {std::pair(16, 0x85ebca6bU), {13, 0xc2b2ae35U}})
    bits = (bits ^ shift_right_unsigned(bits, shift)) * static_cast<int>(factor);
  return bits ^ shift_right_unsigned(bits, 16);
}

// Offsets a step's noise for each neuron by a Weyl sequence, so that neurons round differently.
Value spread(Value bits, Value neuron, unsigned irrational) {
  return bits + neuron * static_cast<int>(irrational);
}

// Stochastic rounding: 1 with probability fraction / 2^30, and otherwise 0.
Value rounds_up(Value fraction, Value bits) { return (fraction + shift_right_unsigned(bits, 2)) >> 30; }

struct Stdp : Connection {
  Connectivity connectivity{this, {.purpose = 2}};
  PerSynapse<int> given_weights{
      this,
      connectivity,
      "weights",
      {.min = 0, .max = full_weight, .doc = "Before step 1: a number, an array, a distribution or a column"},
      0};
  Real potentiation{this, "potentiation", amount("What a weight gains if source and target spike together")};
  Real depression{this, "depression", amount("What it loses if they do")};
  Real x_decay{this, "x_decay", decay("Fraction that a source's trace loses in each step")};
  Real y_decay{this, "y_decay", decay("Fraction that a target's trace loses in each step")};
  LiveFlag learning{this, "learning", {.fallback = true, .doc = "Off freezes the weights"}};
  Field weights{this, "weights", {0, full_weight}};
  SourceState x{this, "x", {trace_rest, 1 << 30}};
  SourceState source_spiked{this, "source_spiked", {}, Kept::hidden};
  State y{this, "y", {trace_rest, 1 << 30}};
  State target_spiked{this, "target_spiked", {}, Kept::hidden};
  std::array<int, 6> seeds{};  // one for each rounding

  void check(Check& c) const override {
    require_room(c, potentiation, x_decay);
    require_room(c, depression, y_decay);
  }

  static void require_room(const Check& c, const Real& size, const Real& loss) {
    constexpr int limit = 1 << (29 - trace_bits);
    if (*size / *loss <= limit) return;
    c.fail(size, "{} / {} is {}, and a trace holds at most {}", size.key(), loss.key(), *size / *loss, limit);
  }

  void prepare(Check& /*c*/) override {
    x.start_with({trace_rest});
    y.start_with({trace_rest});
    draw().uniform(0, 1, Unsigned{30}, seeds);
  }

  void row(Index source, Row& r) const override {
    connectivity.add_row(source, r, given_weights.into(weights));
  }

  // A trace after this step's decay and spike. Rounding is stochastic, so the mean is right however small the
  // changes are.
  template <class LanePass>
  Value traced(const LanePass& s, Value trace, const Real& size, const Real& decay, int seed) const {
    const auto bits = [&](int purpose) {
      return spread(noise(s, seeds[seed + purpose]), s.index(), Fraction::golden_ratio);
    };
    const Fraction lost(*decay);
    const Value above = trace - trace_rest;
    const Value kept = trace - dither(lost.of(above), rounds_up(lost.remainder(above), bits(0)));
    const double jump = std::ldexp(*size, trace_bits);
    const int nearest = to_fixed(jump, 0);
    const int fraction = to_fixed(jump - std::floor(jump), 30);
    const Value correction =
        fraction == 0 ? Value(0) : rounds_up(fraction, bits(1)) + (static_cast<int>(jump) - nearest);
    return kept + select(s.payload() == 0, 0, dither(nearest, correction));
  }

  [[nodiscard]] Value change(const SynapsePass& s, Value trace, int seed) const {
    const Value bits = spread(spread(noise(s, seeds[seed]), s.source(), Fraction::root_of_two), s.target(),
                              Fraction::golden_ratio);
    // The signed noise is centred on 0, and trace_rest adds the half unit that makes the rounding unbiased.
    return dither(trace, bits >> (32 - trace_bits)) >> trace_bits;
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      s.set(x, traced(s, x, potentiation, x_decay, 0));
      s.set(source_spiked, s.payload());
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(y, traced(s, y, depression, y_decay, 2));
      s.set(target_spiked, s.payload());
    });
    p.synapses({.gate = &learning, .source_flag = &source_spiked},
               [&](SynapsePass& s) { s.set(weights, max(weights - change(s, y, 4), 0)); });
    p.synapses({.gate = &learning, .target_flag = &target_spiked},
               [&](SynapsePass& s) { s.set(weights, min(weights + change(s, x, 5), full_weight)); });
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Stdp>("stdp", "Any wiring, with 16-bit weights that learn from spike traces"))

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

// How one side's trace jumps at a spike and decays.
class TraceRule {
 public:
  TraceRule(Model* model, const char* size_key, const char* size_doc, const char* decay_key,
            const char* decay_doc)
      : model_(model),
        decay_(model, decay_key, {.min = 1e-6, .max = 1, .fallback = 0.05, .doc = decay_doc}),
        size_(model, size_key, {.min = 0, .max = full_weight, .fallback = 128, .doc = size_doc}),
        factor_(model, std::string(decay_key) + "_factor"),
        whole_(model, std::string(size_key) + "_whole"),
        fraction_(model, std::string(size_key) + "_fraction") {}

  void prepare(const Check& c) {
    constexpr int room = 1 << (29 - trace_bits);
    if (*size_ / *decay_ > room)
      c.fail(size_, "{} / {} is {}, and a trace holds at most {}", size_.key(), decay_.key(),
             *size_ / *decay_, room);
    size_.limit_ratio(decay_, room);
    const bool is_coarse = *decay_ >= Fraction::least_coarse;
    decay_.limit(is_coarse ? Fraction::least_coarse : 0, is_coarse ? 1 : 0.489999,
                 "decays below 0.49 and those from there on differ in their fixed point");
    factor_.follow(decay_, Conversion().times(std::ldexp(1, Fraction(*decay_).bits)).round());
    const Conversion jump = Conversion().times(1 << trace_bits);
    whole_.follow(size_, jump.then(RANVIER_TRUNCATE));
    fraction_.follow(size_, jump.then(RANVIER_FRACTION).times(1 << 30).round(), Bounds{0, 1 << 30});
  }

  // A trace after this step's decay and spike. Rounding is stochastic, so the mean is right however small the
  // changes are.
  template <class LanePass>
  Value next(const LanePass& s, Value trace, int decay_seed, int jump_seed) const {
    const auto bits = [&](int seed) { return spread(noise(s, seed), s.index(), golden_ratio); };
    const Fraction first(*decay_);
    const Value above = trace - trace_rest;
    const Value lost =
        live_or_fixed(*model_, scale(above, factor_, first.bits, Round::down), first.of(above));
    const Value low_bits = wrap(above * factor_, 32);
    const Value remainder =
        first.bits == 32 ? shift_right_unsigned(low_bits, 2) : low_bits & Unsigned{30}.max;
    const Value kept = trace - dither(lost, rounds_up(remainder, bits(decay_seed)));
    const Value jump =
        live_or_fixed(*model_, whole_ + rounds_up(fraction_, bits(jump_seed)), to_fixed(*size_, trace_bits));
    return kept + select(s.payload() == 0, 0, jump);
  }

 private:
  Model* model_;
  LiveKey<double> decay_;
  LiveKey<double> size_;
  Word factor_;
  Word whole_;
  Word fraction_;  // of a jump, in units of 2^-30
};

struct Stdp : Connection {
  Connectivity connectivity{this, {.purpose = 2}};
  PerSynapse<int> given_weights{
      this,
      connectivity,
      "weights",
      {.min = 0, .max = full_weight, .doc = "Before step 1: a number, an array, a distribution or a column"},
      0};
  PerSynapse<int> given_delays{
      this,
      connectivity,
      "delays",
      {.min = 0, .max = 4095, .fallback = 0, .doc = "Further steps, given likewise"}};
  TraceRule x_rule{this, "potentiation", "What a weight gains if a spike arrives as the target fires",
                   "x_decay", "Fraction that a source's trace loses in each step"};
  TraceRule y_rule{this, "depression", "What it then loses", "y_decay",
                   "Fraction that a target's trace loses in each step"};
  LiveFlag learning{this, "learning", {.fallback = true, .doc = "Off freezes the weights"}};
  Field weights{this, "weights", {0, full_weight}};
  Delay delays{this, "delays", {0, 0}};
  SourceState x{this, "x", {trace_rest, 1 << 30}};
  SourceState source_spiked{this, "source_spiked", {}, Kept::hidden};
  State y{this, "y", {trace_rest, 1 << 30}};
  State target_spiked{this, "target_spiked", {}, Kept::hidden};
  SourceState x_history{this, "x_history", {}, Kept::hidden};  // a ring, by step
  std::array<int, 6> seeds{};                                  // one for each rounding

  void prepare(Check& c) override {
    x_rule.prepare(c);
    y_rule.prepare(c);
    for (Variable* trace : std::initializer_list<Variable*>{&x, &y, &x_history})
      trace->start_with({trace_rest});
    draw().uniform(0, 1, Unsigned{30}, seeds);
    delays.set_bounds(given_delays.bounds());
    x_history.set_width(ring_length());
    if (given_delays.greatest() == 0) {
      delays.omit();
      x_history.omit();
    } else {
      source_spiked.omit();
    }
  }

  [[nodiscard]] int ring_length() const { return given_delays.greatest() + 1; }

  void row(Index source, Row& r) const override {
    connectivity.add_row(source, r, given_weights.into(weights), given_delays.into(delays));
  }

  // The source's trace as the synapse sees it, after its delay.
  [[nodiscard]] Value arrived_x(const SynapsePass& s) const {
    if (!delays.exists()) return x;
    const Value element = s.clock(ring_length()) - delays;
    return x_history[element + select(element < 0, ring_length(), 0)];
  }

  [[nodiscard]] Value change(const SynapsePass& s, Value trace, int seed) const {
    const Value bits =
        spread(spread(noise(s, seeds[seed]), s.source(), root_of_two), s.target(), golden_ratio);
    // The signed noise is centred on 0, and trace_rest adds the half unit that makes the rounding unbiased.
    return dither(trace, bits >> (32 - trace_bits)) >> trace_bits;
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      s.set(x, x_rule.next(s, x, seeds[0], seeds[1]));
      if (delays.exists()) {
        s.set(x_history, s.clock(ring_length()), x);
      } else {
        s.set(source_spiked, s.payload());
      }
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(y, y_rule.next(s, y, seeds[2], seeds[3]));
      s.set(target_spiked, s.payload());
    });
    const auto depress = [&](SynapsePass& s) { s.set(weights, max(weights - change(s, y, 4), 0)); };
    if (delays.exists()) {
      p.arrivals({.gate = &learning}, depress);
    } else {
      p.synapses({.gate = &learning, .source_flag = &source_spiked}, depress);
    }
    p.synapses({.gate = &learning, .target_flag = &target_spiked}, [&](SynapsePass& s) {
      s.set(weights, min(weights + change(s, arrived_x(s), 5), full_weight));
    });
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Stdp>("stdp", "Any wiring, with 16-bit weights that learn from spike traces"))

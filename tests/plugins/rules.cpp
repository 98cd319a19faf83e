// Models that use each ability of learning rules, with wiring that a test can work out for itself.
#include <ranvier/connection.hpp>
#include <ranvier/neuron.hpp>
#include <ranvier/real.hpp>

using namespace ranvier;

namespace {

// Spikes at random, and shows its input and two variables that change in every step.
struct Listener : Neuron {
  State heard{this, "heard"};
  State number{this, "number"};
  RealState level{this, "level"};
  Dendrite input{this, "input"};

  void step(Step& s) const override {
    s.set(heard, input);
    s.set(number, s.random(8));
    s.set(level, uniform(s) - 0.25);
    s.spike(s.random(3) == 0);
  }
};

// Unless it is dense, pair (s, t) has (s + 2 t) % 5 - 2 synapses, if that is positive.
struct Patterned : Connection {
  Text wiring{this, "wiring", {.choices = "indexed|dense|slots", .fallback = "indexed"}};

  void prepare(Check& /*c*/) override {
    if (*wiring == "dense") rows = Rows::dense;
    if (*wiring == "slots") slots_per_target = static_cast<Index>(pre.size()) + 3;
  }

  template <class Fields>
  void add_row(Index source, Row& r, Fields fields) const {
    for (Index target = 0; target < post.size(); ++target) {
      const int count = rows == Rows::dense ? 1 : static_cast<int>(source + 2 * target) % 5 - 2;
      for (int i = 0; i < count; ++i) {
        const auto add = [&](auto... values) {
          rows == Rows::dense ? r.add(values...) : r.add(target, values...);
        };
        fields(static_cast<int>(source), static_cast<int>(target), add);
      }
    }
  }
};

// Its synapses are wide, and it takes every kind of sum, minimum and maximum.
struct Reducer : Patterned {
  Param scale{this, "scale", {.fallback = 1}};
  Param offset{this, "offset", {.fallback = 0}};
  Field weights{this, "weights", {}};
  RealField strength{this, "strength", {-1000, 1000}};
  Field visits{this, "visits", Unsigned{20}, Kept::until_reset};
  State in_sum{this, "in_sum"}, in_least{this, "in_least"}, echo{this, "echo"};
  SourceState out_sum{this, "out_sum"}, out_most{this, "out_most"};
  RealState current{this, "current"}, real_most{this, "real_most"};
  RealSourceState real_out{this, "real_out"};
  SourceVariable pre_number;
  RealSourceVariable pre_level;
  RealTargetVariable post_level;

  void prepare(Check& c) override {
    Patterned::prepare(c);
    pre_number = find_in_source("number");
    pre_level = {*this, "level"};
    post_level = {*this, "level"};
  }

  void row(Index source, Row& r) const override {
    add_row(source, r, [&](int s, int t, auto add) { add(weights(3 * s - 2 * t), strength(0.25 * s - t)); });
  }

  void programs(Programs& p) const override {
    p.sum(in_sum, {}, [&](SynapseTerm&) { return weights * scale + pre_number; });
    p.minimum(in_least, {.early = true}, [&](SynapseTerm&) { return weights - pre_number; });
    p.sum(out_sum, {}, [&](SynapseTerm& s) { return (weights + offset) * scale + s.target(); });
    p.maximum(out_most, {.period = 2}, [&](SynapseTerm&) { return weights + pre_number; });
    p.sum(current, {}, [&](SynapseTerm&) { return strength * (pre_level - post_level); });
    p.maximum(real_most, {}, [&](SynapseTerm&) { return strength * pre_level; });
    p.sum(real_out, {}, [&](SynapseTerm&) { return strength * post_level * 1e-30; });
    p.targets({}, [&](TargetPass& s) { s.set(echo, pre_number.at_source(s.index() * 2 - 1)); });
    p.synapses({}, [&](SynapsePass& s) { s.set(visits, visits + 1); });
  }
};

// Counts the spikes that reach each synapse. If it `learns`, each changes the delay of later ones.
struct Arrivals : Patterned {
  Param least{this, "least", {.fallback = 0}};
  Param most{this, "most", {.fallback = 5}};
  Flag learns{this, "learns", {.fallback = false}};
  Field weights{this, "weights", {1, 1}};
  Delay delays{this, "delays", {0, 0}};
  Field times{this, "times", Unsigned{24}};  // the sum of the steps of arrival
  State total{this, "total"};

  void prepare(Check& c) override {
    Patterned::prepare(c);
    delays.set_bounds({*least, *most});
  }

  void row(Index source, Row& r) const override {
    add_row(source, r,
            [&](int s, int t, auto add) { add(delays(*least + (7 * s + t) % (*most - *least + 1))); });
  }

  void programs(Programs& p) const override {
    p.arrivals({}, [&](SynapsePass& s) {
      s.set(times, times + s.step());
      if (*learns) s.set(delays, select((s.step() & 3) == 0, delays - 9, delays + 2));
    });
    p.sum(total, {}, [&](SynapseTerm&) -> Value { return times; });
  }
};

// In every third step it removes some synapses, and fills the free slots of some targets.
struct Rewirer : Patterned {
  Param capacity{this, "capacity", {}};
  Param offset{this, "offset", {.fallback = 0}};
  Field weights{this, "weights", Unsigned{10}};
  State count{this, "count"};

  void prepare(Check& /*c*/) override { slots_per_target = *capacity; }

  void row(Index source, Row& r) const override {
    add_row(source, r, [&](int s, int /*t*/, auto add) { add(weights(s + 1)); });
  }

  void programs(Programs& p) const override {
    p.synapses({.period = 3}, [&](SynapsePass& s) { s.remove(((s.source() + s.step()) & 3) == 0); });
    p.free_slots({.period = 3}, [&](FreeSlotPass& s) {
      s.connect(((s.target() + s.step()) & 1) == 0, ((s.target() + s.step()) & 15) + offset);
      s.set(weights, s.step());
    });
    p.sum(count, {}, [&](SynapseTerm&) -> Value { return 1; });
  }
};

// A kernel of 3 by 2 taps between shapes of [channels, height, width], with padding 1 and stride 2 along the
// height. A tap learns from its pairs in which either neuron fires.
struct KernelLearner : Connection {
  Field weights{this, "weights", {}};
  Field change{this, "change", {}, Kept::until_reset};
  RealField mean{this, "mean"};
  SourceState pre_fired{this, "pre_fired"};
  State post_fired{this, "post_fired"};
  State reach{this, "reach"};

  void prepare(Check& /*c*/) override {
    rows = Rows::kernel;
    const auto at = [](const Shape& shape, int axis) { return static_cast<int>(shape[axis]); };
    geometry = {{at(pre, 1), at(post, 1), 3, 2, 1, 1, at(pre, 2), at(post, 2)},
                {at(pre, 2), at(post, 2), 2, 1, 0, 1, 1, 1},
                at(pre, 0),
                at(post, 0),
                at(pre, 1) * at(pre, 2),
                at(post, 1) * at(post, 2),
                1,
                0};
  }

  void row(Index kernel_row, Row& r) const override {
    for (int channel = 0; channel < geometry.target_channels; ++channel)
      r.add(weights(static_cast<int>(kernel_row) - channel));
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) { s.set(pre_fired, s.payload()); });
    p.targets({}, [&](TargetPass& s) { s.set(post_fired, s.payload()); });
    const Schedule either{.source_flag = &pre_fired, .target_flag = &post_fired};
    p.sum(change, either, [&](SynapseTerm&) { return 3 * pre_fired - 2 * post_fired; });
    p.sum(mean, {.period = 4}, [&](SynapseTerm& s) { return to_float(s.source() & 7) * 0.01; });
    p.sum(reach, {}, [&](SynapseTerm&) -> Value { return weights; });
    p.kernel({}, [&](KernelPass& s) { s.set(weights, weights + change); });
  }
};

// Breaks the rule that its key names.
struct Breaker : Patterned {
  Text mistake{this, "mistake", {}};
  Field weights{this, "weights", Unsigned{8}};
  Field fixed{this, "fixed", {2, 2}};
  RealField share{this, "share", {0, 1}};
  SourceState x{this, "x"};
  State total{this, "total"};
  RealState real_total{this, "real_total"};

  void row(Index source, Row& r) const override {
    add_row(source, r, [&](int /*s*/, int /*t*/, auto add) { add(weights(5)); });
  }

  void programs(Programs& p) const override {
    const auto makes = [&](const char* name) { return *mistake == name; };
    if (makes("sum by hand")) p.synapses({}, [&](SynapsePass& s) { s.set(total, total + weights); });
    if (makes("source in target")) {
      p.sources({}, [&](SourcePass& s) { s.set(x, s.index() + 100); });
      p.targets({}, [&](TargetPass& s) { s.set(total, x); });
    }
    if (makes("field in target")) p.targets({}, [&](TargetPass& s) { s.set(total, weights); });
    if (makes("constant field")) p.synapses({}, [&](SynapsePass& s) { s.set(fixed, 3); });
    if (makes("no capacity")) p.synapses({}, [&](SynapsePass& s) { s.remove(true); });
    if (makes("no kernel")) p.sum(weights, {}, [&](SynapseTerm&) -> Value { return 1; });
    if (makes("random term")) p.sum(real_total, {}, [&](SynapseTerm& s) { return uniform(s); });
    if (makes("past bounds")) p.synapses({}, [&](SynapsePass& s) { s.set(share, share + 0.375); });
    if (makes("no number")) p.sum(real_total, {}, [&](SynapseTerm&) { return 1 / share; });
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Listener>("listener"), connection<Reducer>("reducer"), connection<Arrivals>("arrivals"),
               connection<Rewirer>("rewirer"), connection<KernelLearner>("kernel_learner"),
               connection<Breaker>("breaker"))

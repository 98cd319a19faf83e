// Models whose behaviour a test can work out by hand.
#include <deque>
#include <ranvier/connection.hpp>
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

// Shows what each of its DAs held, and spikes in a fixed pattern.
struct Meter : Neuron {
  State seen[4]{{this, "seen0"}, {this, "seen1"}, {this, "seen2"}, {this, "seen3"}};
  Dendrite dendrites[4]{{this, "da0"}, {this, "da1"}, {this, "da2"}, {this, "da3"}};
  State keep{this, "keep"};  // for clp_rule, which learns nothing while these are 0
  State take{this, "take"};

  void step(Step& s) const override {
    for (int i = 0; i < 4; ++i) s.set(seen[i], dendrites[i]);
    s.spike(((s.index() + s.step()) & 3) == 0);
  }
};

// Shows every collective of its keys. Those that are multiples of 3 stay out of the top-k.
struct Ranker : Neuron {
  Param block{this, "block", {}};
  Param k{this, "k", {}};
  LivePerNeuron key{this, "key", {}};
  State sum{this, "sum"};
  State least{this, "least"};
  State most{this, "most"};
  State first{this, "first"};
  State last{this, "last"};
  State winners{this, "winners"};

  void step(Step& s) const override {
    const Mask among = key / 3 * 3 != key;
    s.set(sum, s.sum_of(key, *block));
    s.set(least, s.min_of(key, *block));
    s.set(most, s.max_of(key, *block));
    s.set(first, s.top(*k, key, among, Ties::to_first, *block).bit());
    s.set(last, s.top(*k, key, among, Ties::to_last, *block).bit());
    s.set(winners, s.sum_of(first));
  }
};

// A field of any range. A spike of its source adds a number that depends on the synapse, and the field wraps.
struct Odometer : Connection {
  Array<int> start{this, "start", {}};
  Param low{this, "low", {}};
  Param high{this, "high", {}};
  Flag indexed{this, "indexed", {}};
  Field count{this, "count", {}};
  SourceState spiked{this, "spiked"};

  void prepare(Check& /*c*/) override {
    rows = *indexed ? Rows::indexed : Rows::dense;
    count.set_bounds({*low, *high});
  }

  // Indexed rows come backwards, and the first lacks its odd targets.
  void row(Index source, Row& r) const override {
    for (std::uint64_t i = 0; i < post.size(); ++i) {
      const std::uint64_t target = *indexed ? post.size() - 1 - i : i;
      const FieldValue value = count(start[target * pre.size() + source]);
      if (!*indexed) r.add(value);
      if (*indexed && (source != 0 || target % 2 == 0)) r.add(target, value);
    }
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) { s.set(spiked, s.payload()); });
    p.synapses({.source_flag = &spiked},
               [&](SynapsePass& s) { s.set(count, count + 0x12345679 * (s.target() + 1) + s.source()); });
    p.view("is_odd", [&] { return count & 1; });
  }
};

// A connection without a source.
struct Drive : Connection {
  Live amount{this, "amount", {}};

  Drive() { rows = Rows::none; }

  void programs(Programs& p) const override {
    p.targets({}, [&](TargetPass& s) { s.add_to_dendrite(amount + s.index()); });
  }
};

// Makes the mistake that it is told to.
struct Clumsy : Connection {
  Text mistake{this, "mistake", {}};
  Field weights{this, "weights", Signed{4}};
  SourceState trace{this, "trace"};
  std::deque<Field> spare;
  mutable std::uint64_t calls = 0;

  Clumsy() {
    for (int i = 0; i < 32; ++i) spare.emplace_back(this, "spare" + std::to_string(i), Bounds{0, 0});
  }

  void prepare(Check& /*c*/) override {
    if (*mistake == "throws") throw std::runtime_error("no luck");
    for (Field& field : spare) {
      if (*mistake != "too many fields") field.omit();
    }
    if (*mistake == "short row") rows = Rows::dense;
  }

  void row(Index source, Row& r) const override {
    if (*mistake == "far target" && source == 2) r.add(post.size());
    if (*mistake == "large weight") r.add(0, weights(8));
    if (*mistake == "impure" && ++calls > pre.size()) r.add(0);
    if (*mistake == "throws in row") throw std::runtime_error("no row");
    if (*mistake == "repeats") {
      r.add(0, weights(1));
      r.add(0, weights(2));
    }
  }

  void programs(Programs& p) const override {
    if (*mistake == "wrong domain") p.targets({}, [&](TargetPass& s) { s.set(trace, 1); });
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Meter>("meter"), neuron<Ranker>("ranker"), connection<Odometer>("odometer"),
               connection<Drive>("drive"), connection<Clumsy>("clumsy"))

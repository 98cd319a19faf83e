// Random programs on small values. Those of tests/plugins/chaos.cpp soon fill 32 bits, which leaves an
// exporter no range to prove and no type to narrow.
#include <deque>
#include <random>
#include <ranvier/connection.hpp>
#include <ranvier/neuron.hpp>

#include "core/opcodes.hpp"

using namespace ranvier;

namespace {

class Expressions {
 public:
  Expressions(int seed, std::initializer_list<Value> inputs) : dice_(seed), pool_(inputs) {}

  int below(std::size_t limit) { return static_cast<int>(dice_() % limit); }
  int number() {
    constexpr std::array numbers{0,  0,  1,  1,   -1,  2,    3,   4,   7,     8,      -5,
                                 15, 31, 32, 127, 128, -128, 255, 256, 32767, -32768, 65535};
    return numbers[below(below(2) == 0 ? 12 : numbers.size())];
  }
  Value any() { return pool_[below(pool_.size())]; }

  Value next() {
    int op = 0;
    do op = core::arithmetic_opcodes[below(core::arithmetic_opcodes.size())];
    while (core::is_float_operation(op));
    const auto operand = [&](int odds) { return below(odds) == 0 ? Value(number()) : any(); };
    const Value a = operand(7);
    const Value b = op == RANVIER_OP_SHL ? operand(2) & 3 : operand(2);
    const Value c = operand(2);
    pool_.push_back(Value::record(op, below(12), a, b, c));
    return pool_.back();
  }
  Value after(int operations) {
    for (int i = 0; i < operations; ++i) next();
    return pool_.back();
  }

 private:
  std::mt19937 dice_;
  std::vector<Value> pool_;
};

struct SmallNeuron : Neuron {
  Param seed{this, "seed", {}};
  Table table{this, "table"};
  State clamped{this, "clamped", Signed{8}};
  State wrapped{this, "wrapped", Unsigned{8}};
  State fitted{this, "fitted", Signed{20}};
  State memory{this, "memory"};
  std::deque<State> seen;  // each keeps one result, in as few bits as it is thought to need
  Dendrite input{this, "input"};

  SmallNeuron() {
    for (int i = 0; i < 16; ++i) seen.emplace_back(this, "seen" + std::to_string(i));
  }

  void prepare(Check& /*c*/) override {
    table.fill({5, -7, 0, 200, 9});
    memory.set_width(3);
  }

  void step(Step& s) const override {
    Expressions pen(*seed, {clamped, wrapped, fitted >> 9, input, s.random(1), s.random(8) - 128, s.clock(5),
                            s.index() & 3, table[clamped], memory[wrapped & 3]});
    for (const State& result : seen) s.set(result, pen.next());
    const int least = -std::abs(pen.number()) % 128;
    s.set(clamped, saturate(pen.any(), {least, std::abs(pen.number()) % 128}));
    s.set(wrapped, (wrapped + pen.any()) & 255);
    s.set(fitted, fit(fitted - (fitted >> 2) + pen.any(), Signed{20}));
    const Value element = pen.any();
    s.set(memory, element, wrap(pen.any(), 5));
    s.emit(saturate(pen.any(), {-3 * pen.below(2), 1 + pen.below(9)}));
  }
};

struct SmallConnection : Connection {
  Param seed{this, "seed", {}};
  Field weights{this, "weights", {}};
  Delay delays{this, "delays", {0, 0}};
  SourceState trace{this, "trace", Unsigned{4}};
  State least{this, "least"};
  int shift = 0;

  void prepare(Check& /*c*/) override {
    Expressions pen(*seed, {});
    rows = pen.below(2) == 0 ? Rows::dense : Rows::indexed;
    graded = true;
    shift = pen.below(3);
    weights.set_bounds({-8 * pen.below(2) * (1 << shift), 7 << shift}, shift);
    const int shortest = pen.below(3);
    delays.set_bounds({shortest, shortest + 2 * pen.below(2)});
  }

  void row(Index source, Row& r) const override {
    const Bounds times = delays.bounds();
    for (Index target = 0; target < post.size(); ++target) {
      const auto drawn = static_cast<int>(source * 7 + target * 3);
      const int weight = std::max(drawn % 16 - 8, weights.bounds().min >> shift) * (1 << shift);
      const int delay = times.min + drawn % (times.max - times.min + 1);
      if (rows == Rows::dense) r.add(weights(weight), delays(delay));
      if (rows != Rows::dense && drawn % 4 == 0) r.add(target, weights(weight), delays(delay));
    }
  }

  void programs(Programs& p) const override {
    Expressions pen(*seed + 1, {});
    const bool learns = pen.below(2) == 0;
    p.weight([&] {
      return weights + Expressions(*seed + 2, {weights, learns ? Value(trace) : Value(delays)}).after(2) / 64;
    });
    if (pen.below(3) == 0)
      p.finish([&](Value sum) { return saturate(Expressions(*seed + 3, {sum}).after(2), Signed{7}); });
    if (!learns) return;
    p.sources({}, [&](SourcePass& s) {
      s.set(trace, (Expressions(*seed + 4, {trace, s.payload()}).after(2) + 1) & 15);
    });
    p.synapses({.period = 2}, [&](SynapsePass& s) {
      s.set(weights, saturate(weights + Expressions(*seed + 5, {weights, trace, s.random(2)}).after(2),
                              weights.bounds()));
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(least, min(least, s.payload() - 1));
      s.add_to_dendrite(least);
    });
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<SmallNeuron>("small_chaos"), connection<SmallConnection>("small_chaos"))

// Models that show each float opcode and function on its own.
#include <ranvier/connection.hpp>
#include <ranvier/neuron.hpp>
#include <ranvier/real.hpp>

using namespace ranvier;

namespace {

// Keeps the bits of every result, so that a NaN or an infinity does not stop the run.
struct Functions : Neuron {
  InitialState a{this, "a", {}}, b{this, "b", {}};
  State results{this, "results"};

  Functions() { checks_overflow = true; }
  void prepare(Check& /*c*/) override { results.set_width(30); }

  void step(Step& s) const override {
    int next = 0;
    for (const int op : {RANVIER_OP_FADD, RANVIER_OP_FSUB, RANVIER_OP_FMUL, RANVIER_OP_FDIV, RANVIER_OP_FSQRT,
                         RANVIER_OP_FMIN, RANVIER_OP_FMAX, RANVIER_OP_FEQ, RANVIER_OP_FLT, RANVIER_OP_FLE,
                         RANVIER_OP_FTOI, RANVIER_OP_ITOF})
      s.set(results, next++, Value::record(op, 0, Value(a), Value(b)));
    const Float x = Float::from_bits(a), y = Float::from_bits(b);
    for (const Float result :
         {exp(x), expm1(x), exprel(x), log(x), tanh(x), pow(x, y), pow(x, -3.0), log1p(x), sinh(x), cosh(x),
          sin(x), cos(x), floor(x), ceil(x), mod(x, y), x * y + x, uniform(s), normal(s)})
      s.set(results, next++, result.bits());
  }
};

// x grows by a factor in each step, and `use` says what is done with the product.
struct Growth : Neuron {
  Text use{this, "use", {.choices = "store|compare|discard|round", .fallback = "store"}};
  InitialReal x{this, "x", {.min = -1e30, .max = 1e30, .fallback = 1}};
  LiveReal factor{this, "factor", {.min = 0.1, .fallback = 1}};
  State rounded{this, "rounded"};
  Dendrite input{this, "input"};

  void prepare(Check& /*c*/) override { rounded.set_width(3); }

  void step(Step& s) const override {
    const Float grown = x * factor + to_float(input);
    if (*use == "store") s.set(x, grown);
    if (*use == "compare") s.spike(grown > 0);
    if (*use == "discard") s.set(x, select(x < 2, grown, x));
    if (*use != "round") return;
    for (const Round round : {Round::down, Round::toward_zero, Round::nearest})
      s.set(rounded, static_cast<int>(round), to_integer(grown, round));
  }
};

// A rule in floats, whose weights move by the source's trace times the target's x.
struct Follower : Connection {
  Field weights{this, "weights", Signed{16}};
  RealSourceState trace{this, "trace"};
  RealTargetVariable x;

  void prepare(Check& c) override {
    rows = Rows::dense;
    x = RealTargetVariable(*this, "x");
    if (!x.exists() || find_in_target("x").exists()) c.fail("its target needs a real variable x");
  }

  void row(Index /*source*/, Row& r) const override {
    for (Index target = 0; target < post.size(); ++target) r.add(weights(0));
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) { s.set(trace, trace * 0.9 + to_float(s.payload())); });
    p.synapses({}, [&](SynapsePass& s) {
      s.set(weights, saturate(weights + to_integer(trace * tanh(x) + normal(s), Round::nearest), Signed{16}));
    });
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Functions>("float_functions"), neuron<Growth>("growth"),
               connection<Follower>("follower"))

// The models that brunel-stdp, polychron and reward-dense need. Potentials count in 2^-16 mV.
#include <cmath>
#include <ranvier/connection.hpp>
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

int mv(double millivolts) { return to_fixed(millivolts, 16); }

NumberSpec<double> real(double min, double max, double fallback, const char* doc) {
  return {.min = min, .max = max, .fallback = fallback, .doc = doc};
}

// `points` samples of f, from `first` on and `pitch` apart, as counts of 2^-bits.
template <class Function>
std::vector<int> sampled(Function f, double first, double pitch, int points, int bits) {
  std::vector<int> values(points);
  for (int i = 0; i < points; ++i) values[i] = to_fixed(f(first + i * pitch), bits);
  return values;
}

// The neuron of Izhikevich (2006): steps of 1 ms, with two half steps for v. Weights count in 2^-12 mV.
struct Spnet : Neuron {
  Real a{this, "a", real(0, 1, 0.02, "Rate at which u recovers")};
  Real d{this, "d", real(0, 50, 8, "What a spike adds to u")};
  State v{this, "v"};
  State u{this, "u"};
  Dendrite input{this, "input"};

  void prepare(Check& /*c*/) override {
    v.start_with({mv(-65)});
    u.start_with({mv(-13)});
  }

  // v overshoots to thousands of mV before its reset, and u sees that. The bound keeps the square in 32 bits.
  [[nodiscard]] Value half_step(Value from, Value drive) const {
    const Value slope = scale(from, 0.04, Round::down) + mv(5);
    return from + ((scale(min(from, mv(600)), slope, 16, Round::down) + mv(140) - u + drive) >> 1);
  }

  void step(Step& s) const override {
    const Value drive = input << 4;
    const Value moved = half_step(half_step(v, drive), drive);
    const Mask fired = moved >= mv(30);
    s.spike(fired);
    s.set(u, u + scale(scale(moved, 0.2, Round::down) - u, *a, Round::down) + select(fired, mv(*d), 0));
    s.set(v, select(fired, mv(-65), moved));
  }
};

// His synapse: STDP by the time of arrival changes a derivative, which joins the weight once a second.
struct SpnetStdp : Connection {
  static constexpr int bits = 12;
  static constexpr int span = 21;  // the longest delay + 2

  Pairs pairs{this};
  PerPair<int> given_delays{this, pairs, "delays", {.min = 0, .max = span - 2, .doc = "Further steps"}};
  Field weights{this, "weights", {0, 10 << bits}};
  Field derivative{this, "derivative", Signed{20}};
  Delay delays{this, "delays", {0, span - 2}};
  SourceState x{this, "x"};              // the trace of each of the last `span` steps
  SourceState history{this, "history"};  // bit k: it spiked k steps ago
  State y{this, "y"};
  State fired{this, "fired"};

  void prepare(Check& /*c*/) override { x.set_width(span); }

  void row(Index source, Row& r) const override {
    for (const Index i : pairs.from(source))
      r.add(pairs.target(i), weights(6 << bits), delays(given_delays[i]));
  }

  [[nodiscard]] Value x_before(const Hook& s, Value steps) const {
    return x[s.clock(span) - steps + select(s.clock(span) < steps, span, 0)];
  }

  // Traces have 8 bits more than weights.
  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      const Mask spiked = s.payload() != 0;
      s.set(x, s.clock(span),
            select(spiked, to_fixed(0.1, bits + 8), scale(x_before(s, 1), 0.95, Round::down)));
      s.set(history, (history << 1 | spiked.bit()) & Unsigned{span}.max);
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(y, select(fired != 0, to_fixed(0.12, bits + 8), scale(y, 0.95, Round::down)));
      s.set(fired, s.payload());
    });
    p.synapses({.source_flag = &history, .target_flag = &fired}, [&](SynapsePass& s) {
      const Value change = select(fired != 0, x_before(s, delays + 1), 0) - (history >> (delays + 1) & 1) * y;
      s.set(derivative, saturate(derivative + ((change + 128) >> 8), derivative.bounds()));
    });
    p.synapses({.period = 1000}, [&](SynapsePass& s) {
      s.set(weights, saturate(weights + to_fixed(0.01, bits) + derivative, weights.bounds()));
      s.set(derivative, scale(derivative, 0.9, Round::nearest));
    });
  }
};

// Random pairs with the power-law STDP of Morrison, Aertsen and Diesmann (2007), over all pairs of spikes.
// With w in units of the first weight, a target's spike adds rate * w^mu * x, and a source's takes
// rate * alpha * w * y. Times are those of emission.
struct PowerLawStdp : Connection {
  static constexpr int bits = 14;  // of w's fraction
  static constexpr int trace_bits = 20;

  Real probability{this, "probability", {.min = 0, .max = 1, .doc = "Chance of each pair"}};
  Param unit{this, "weight", {.doc = "What a synapse delivers at first"}};
  Param delay{this, "delay", {.min = 0, .max = 4095, .fallback = 0, .doc = "Further steps"}};
  Real rate{this, "rate", real(0, 0.1, 0.0101, "Size of a change")};
  Real mu{this, "mu", real(0, 1, 0.4, "Exponent of potentiation")};
  Real alpha{this, "alpha", real(0, 4, 1.046, "Strength of depression")};
  Real tau{this, "tau", real(1, 1e4, 200, "Time constant of the traces, steps")};
  LiveFlag learning{this, "learning", {.fallback = true, .doc = "Off freezes the weights"}};
  Field weights{this, "weights", Unsigned{16}};
  Delay delays{this, "delays", {0, 0}};
  Table gain{this, "gain"};  // rate * w^mu, in 2^-8 of w's unit, for each 64 values of w
  SourceState x{this, "x"};
  SourceState source_spiked{this, "source_spiked", {}, Kept::hidden};
  State y{this, "y"};
  State target_spiked{this, "target_spiked", {}, Kept::hidden};

  void prepare(Check& /*c*/) override {
    delays.set_bounds({*delay, *delay});
    gain.fill(
        sampled([&](double w) { return *rate * std::pow(w, *mu); }, 1.0 / 512, 1.0 / 256, 1024, bits + 8));
  }

  void row(Index source, Row& r) const override {
    std::vector<Index> targets;
    draw().subset(source, 0, *probability, static_cast<Index>(post.size()), targets);
    for (const Index target : targets) r.add(target, weights(1 << bits));
  }

  [[nodiscard]] Value weight() const override { return scale(weights, unit, bits, Round::down); }

  // A spike joins its trace in the next step, so that simultaneous spikes do not pair.
  [[nodiscard]] Value traced(Value trace, Value spiked) const {
    return scale(trace + (spiked << trace_bits), std::exp(-1 / *tau), Round::down);
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      s.set(x, traced(x, source_spiked));
      s.set(source_spiked, s.payload());
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(y, traced(y, target_spiked));
      s.set(target_spiked, s.payload());
    });
    p.synapses({.gate = &learning, .source_flag = &source_spiked}, [&](SynapsePass& s) {
      const Value share = scale(y, *rate * *alpha, Round::down);
      s.set(weights, max(weights - scale(weights, share, trace_bits, Round::nearest), 0));
    });
    p.synapses({.gate = &learning, .target_flag = &target_spiked}, [&](SynapsePass& s) {
      const Value gained = scale(gain[weights >> 6], x, trace_bits + 8, Round::nearest);
      s.set(weights, min(weights + gained, weights.bounds().max));
    });
  }
};

// A `delta_lif` that also keeps a level of dopamine, for its synapses to read.
struct DopamineLif : Neuron {
  Real leak{this, "leak", real(0, 1, 1.0 / 128, "Share of v lost in each step")};
  Param threshold{this, "threshold", {.min = 1, .doc = "Fires when v exceeds it"}};
  Real uptake{this, "uptake", real(0, 1, 0.005, "Share of the dopamine lost in each step")};
  State v{this, "v"};
  State dopamine{this, "dopamine"};
  Dendrite input{this, "input"};
  Dendrite release{this, "release"};

  void prepare(Check& /*c*/) override {
    std::vector<int> start(population.size());
    draw().uniform(0, 0, {0, *threshold}, start);
    v.start_with(std::move(start));
  }

  void step(Step& s) const override {
    const Value charged = v - scale(v, *leak, Round::down) + input;
    s.spike(charged > threshold);
    s.set(v, select(charged > threshold, 0, charged));
    s.set(dopamine, scale(dopamine, 1 - *uptake, Round::toward_zero) + release);
  }
};

// A full matrix in which STDP sets a tag, which decays in every step, and dopamine turns tags into weight
// (Izhikevich 2007; Florian 2007). Every synapse is visited in every step.
struct ThreeFactor : Connection {
  Real tag_decay{this, "tag_decay", real(0, 1, 0.01, "Share of a tag lost in each step")};
  Real trace_decay{this, "trace_decay", real(0, 1, 0.05, "Share of a trace lost in each step")};
  Param impulse{
      this, "impulse", {.min = 0, .max = 32767, .fallback = 4096, .doc = "What a spike adds to a trace"}};
  LiveFlag learning{this, "learning", {.fallback = true, .doc = "Off freezes tags and weights"}};
  Field weights{this, "weights", {0, 32768}};
  Field tag{this, "tag", Signed{16}};
  SourceState x{this, "x"};
  SourceState source_spiked{this, "source_spiked", {}, Kept::hidden};
  State y{this, "y"};
  State target_spiked{this, "target_spiked", {}, Kept::hidden};
  TargetVariable dopamine;

  ThreeFactor() { rows = Rows::dense; }

  void prepare(Check& c) override {
    dopamine = find_in_target("dopamine");
    if (!dopamine.exists()) c.fail("its target has no variable 'dopamine'");
  }

  void row(Index source, Row& r) const override {
    std::vector<int> drawn(post.size());
    draw().uniform(source, 0, weights.bounds(), drawn);
    for (const int weight : drawn) r.add(weights(weight));
  }

  [[nodiscard]] Value traced(Value trace, Value spiked) const {
    return scale(trace, 1 - *trace_decay, Round::down) + spiked * impulse;
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      s.set(x, traced(x, s.payload()));
      s.set(source_spiked, s.payload());
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(y, traced(y, s.payload()));
      s.set(target_spiked, s.payload());
    });
    p.synapses({.gate = &learning}, [&](SynapsePass& s) {
      const Value kept = scale(tag, 1 - *tag_decay, Round::toward_zero);
      const Value marked = saturate(kept + target_spiked * x - source_spiked * y, tag.bounds());
      s.set(tag, marked);
      s.set(weights, saturate(weights + scale(marked, dopamine, 24, Round::nearest), weights.bounds()));
    });
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Spnet>("spnet", "The neuron of Izhikevich's polychronous network"),
               neuron<DopamineLif>("dopamine_lif", "A lif that keeps a level of dopamine"),
               connection<SpnetStdp>("spnet_stdp", "Chosen pairs with delays, whose STDP acts once a second"),
               connection<PowerLawStdp>("power_law_stdp", "Random pairs with Morrison's power-law STDP"),
               connection<ThreeFactor>("three_factor", "A full matrix whose tags dopamine turns into weight"))

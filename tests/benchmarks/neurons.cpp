// The neurons that models.py times beside hh_cond_exp and the Python example.
#include <array>
#include <cmath>
#include <ranvier/neuron.hpp>
#include <ranvier/real.hpp>

using namespace ranvier;

namespace {

// A potential in counts of 2^-16 mV.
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

// Linear interpolation. The low `bits` of `place` are the fraction of an entry.
Value interpolated(const Table& table, Value place, int bits) {
  const Value entry = place >> bits;
  const Value low = table[entry];
  return low + scale(table[entry + 1] - low, place & Unsigned{bits}.max, bits, Round::down);
}

std::vector<int> counts(const Array<double>& key, double unit, int bits) {
  std::vector<int> values;
  for (const double value : key.values()) values.push_back(to_fixed(value * unit, bits));
  return values;
}

// Traub and Miles' neuron, as in benchmark 3 of Brette et al. (2007), by the exponential Euler method, in
// fixed point with tables. Weights, ge and gi count in 2^-16 nS.
class Traub : public Neuron {
 public:
  void prepare(Check& /*c*/) override {
    const auto linoid = [](double x, double k) { return std::abs(x) < 1e-9 ? k : x / std::expm1(x / k); };
    fill(m_, [&](double u) { return std::pair(0.32 * linoid(13 - u, 4), 0.28 * linoid(u - 40, 5)); });
    fill(h_, [](double u) {
      return std::pair(0.128 * std::exp((17 - u) / 18), 4 / (1 + std::exp((40 - u) / 5)));
    });
    fill(n_, [&](double u) { return std::pair(0.032 * linoid(15 - u, 5), 0.5 * std::exp((10 - u) / 40)); });
    phi_.fill(
        sampled([](double x) { return x == 0 ? 1 : -std::expm1(-x) / x; }, -1, 1.0 / 32, 545, gate_bits));
    v_.start_with(counts(v_start_, 1, 16));
    ge_.start_with(counts(ge_start_, 1, 16));
    gi_.start_with(counts(gi_start_, 1, 16));
    push_.start_with(counts(current_, per_ns(), 16));
    if (current_.is_scalar() && current_[0] == 0) push_.omit();
  }

  void step(Step& s) const override {
    const auto times = [](Value a, Value b) { return scale(a, b, gate_bits, Round::down); };
    const Value ge = ge_ + excitation_;
    const Value gi = gi_ + inhibition_;
    const Value n2 = times(n_.open, n_.open);
    const Value m3h = times(times(m_.open, m_.open), times(m_.open, h_.open));
    // Each conductance times dt / C, and its reversal potential.
    const std::array<std::pair<Value, double>, 5> channels{{
        {to_fixed(10 * per_ns(), share_bits), -60},
        {scale(m3h, std::ldexp(20000 * per_ns(), share_bits - gate_bits), Round::down), 50},
        {scale(times(n2, n2), std::ldexp(6000 * per_ns(), share_bits - gate_bits), Round::down), -90},
        {scale(ge, std::ldexp(per_ns(), share_bits - 16), Round::down), 0},
        {scale(gi, std::ldexp(per_ns(), share_bits - 16), Round::down), -80},
    }};
    Value total = 0;
    Value pull = push_.exists() ? Value(push_) : Value(0);
    for (const auto& [share, reversal] : channels) {
      total = total + share;
      pull = pull + scale(share, mv(reversal) - v_, share_bits, Round::nearest);
    }
    const Value phi = interpolated(phi_, total + (1 << share_bits), share_bits - 5);
    const Value moved = v_ + scale(pull, phi, gate_bits, Round::nearest);

    const Value place = v_ - mv(lowest);
    for (const Gate* gate : {&m_, &h_, &n_}) {
      const Value gap = interpolated(gate->limit, place, 14) - gate->open;
      s.set(gate->open, gate->open + times(gap, interpolated(gate->rate, place, 14)));
    }
    const Mask fired = moved > mv(-20) && wait_ == 0;
    s.spike(fired);
    s.set(v_, moved);
    s.set(wait_, select(fired, static_cast<int>(std::lround(3 / *dt_)) - 1, max(wait_ - 1, 0)));
    s.set(ge_, scale(ge, std::exp(-*dt_ / 5), Round::toward_zero));
    s.set(gi_, scale(gi, std::exp(-*dt_ / 10), Round::toward_zero));
  }

 private:
  static constexpr int gate_bits = 28;
  static constexpr int share_bits = 24;
  static constexpr double lowest = -128;  // mV. The gates' tables reach 64 mV in quarters

  struct Gate {
    Gate(Model* model, const std::string& name)
        : open(model, name), limit(model, name + "_limit"), rate(model, name + "_rate") {}
    State open;
    Table limit;
    Table rate;
  };

  // `rates` gives alpha and beta, per ms, at u mV above -63.
  template <class Rates>
  void fill(Gate& gate, Rates rates) const {
    const auto table = [&](auto f) {
      return sampled([&](double v) { return std::apply(f, rates(v + 63)); }, lowest, 0.25, 769, gate_bits);
    };
    gate.limit.fill(table([](double alpha, double beta) { return alpha / (alpha + beta); }));
    gate.rate.fill(table([&](double alpha, double beta) { return -std::expm1(-*dt_ * (alpha + beta)); }));
  }

  [[nodiscard]] double per_ns() const { return *dt_ / 200; }  // dt / C, with C = 200 pF

  Real dt_{this, "dt", real(0.001, 0.1, 0.1, "Length of a step, ms")};
  PerNeuron<double> current_{this, "current", real(-1e5, 1e5, 0, "A steady input, pA")};
  PerNeuron<double> v_start_{this, "v_start", real(-120, 60, -60, "v before step 1, mV")};
  PerNeuron<double> ge_start_{this, "ge_start", real(-1000, 1000, 0, "ge before step 1, nS")};
  PerNeuron<double> gi_start_{this, "gi_start", real(-1000, 1000, 0, "gi before step 1, nS")};
  State v_{this, "v"};
  State ge_{this, "ge"};
  State gi_{this, "gi"};
  State wait_{this, "wait", Unsigned{31}};
  State push_{this, "push", {}, Kept::hidden};
  Gate m_{this, "m"};
  Gate h_{this, "h"};
  Gate n_{this, "n"};
  Table phi_{this, "phi"};  // (1 - exp(-x)) / x, from -1 to 16
  Dendrite excitation_{this, "excitation"};
  Dendrite inhibition_{this, "inhibition"};
};

// examples/python/hodgkin_huxley.py, line for line.
struct Twin : Neuron {
  InitialReal v{this, "v", {.fallback = -60}}, m{this, "m", {.fallback = 0}}, h{this, "h", {.fallback = 0}},
      n{this, "n", {.fallback = 0}}, ge{this, "ge", {.fallback = 0}}, gi{this, "gi", {.fallback = 0}};
  RealDendrite excitation{this, "excitation"}, inhibition{this, "inhibition"};
  Refractory refractory{this};

  static std::array<Float, 6> derivatives(Float v, Float m, Float h, Float n, Float ge, Float gi) {
    const Float u = v + 63;
    const Float channels = 10 * (-60 - v) + 20000 * pow(m, 3) * h * (50 - v) + 6000 * pow(n, 4) * (-90 - v);
    return {(channels - ge * v + gi * (-80 - v) + 0) * 0.005,
            1.28 / exprel((13 - u) * 0.25) * (1 - m) - 1.4 / exprel((u - 40) * 0.2) * m,
            0.128 * exp((17 - u) * (1.0 / 18)) * (1 - h) - 4 / (1 + exp((40 - u) * 0.2)) * h,
            0.16 / exprel((15 - u) * 0.2) * (1 - n) - 0.5 * exp((10 - u) * 0.025) * n,
            ge * -0.2,
            gi * -0.1};
  }

  void step(Step& s) const override {
    s.set(ge, ge + excitation);
    s.set(gi, gi + inhibition);
    const auto after = integrate(Method::exponential_euler, dt(), {v, m, h, n, ge, gi}, derivatives);
    std::size_t next = 0;
    for (const InitialReal* variable : {&v, &m, &h, &n, &ge, &gi}) s.set(*variable, after.at(next++));
    const Mask fired = v > -20 && !refractory.holds();
    refractory.update(s, fired, 3);
    s.spike(fired);
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Traub>("traub"), neuron<Twin>("twin"))

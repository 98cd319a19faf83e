// Loihi's leaky integrate-and-fire neuron and its variants.
#include "loihi.hpp"

using namespace ranvier;

namespace {

constexpr int max_threshold = (1 << 17) - 1;

struct Leaky : loihi::Biased {
  NeuronLive du{
      this, "du", {.min = 0, .max = 4095, .fallback = 0, .doc = "u loses du + 1 parts in 4096 a step"}};
  NeuronLive dv{this, "dv", {.min = 0, .max = 4096, .fallback = 0, .doc = "v loses dv parts in 4096 a step"}};
  InitialState u{this, "u", loihi::initial_state("Current before step 1")};
  InitialState v{this, "v", loihi::initial_state("Voltage before step 1")};
  Dendrite a_in{this, "a_in"};

  Value charge(Step& s) const {
    s.set(u, loihi::next_current(u, du, a_in));
    return next_voltage(v, dv, u);
  }
};

struct Lif : Leaky {
  NeuronLive vth{
      this, "vth", {.min = 0, .max = max_threshold, .fallback = 10, .doc = "Fires when v > 64 * vth"}};

  void step(Step& s) const override {
    const Value charged = charge(s);
    const Mask fired = charged > (vth << loihi::input_shift);
    s.spike(fired);
    s.set(v, select(fired, 0, charged));
  }
};

struct TernaryLif : Leaky {
  NeuronLive vth_hi{this,
                    "vth_hi",
                    {.min = 0, .max = max_threshold, .fallback = 10, .doc = "Emits +1 when v > 64 * vth_hi"}};
  NeuronLive vth_lo{this,
                    "vth_lo",
                    {.min = -max_threshold - 1,
                     .max = max_threshold,
                     .fallback = -10,
                     .doc = "Emits -1 when v < 64 * vth_lo"}};

  void check(Check& c) const override { require_order(c, vth_lo, vth_hi); }

  void step(Step& s) const override {
    const Value charged = charge(s);
    const Mask high = charged > (vth_hi << loihi::input_shift);
    const Mask low = charged < (vth_lo << loihi::input_shift);
    s.emit(high.bit() - low.bit());
    s.set(v, select(high || low, 0, charged));
  }
};

struct LifReset : Lif {
  Param reset_interval{
      this, "reset_interval", {.min = 1, .fallback = 1, .doc = "Steps between resets of u and v"}};
  PerNeuron<int> reset_offset{
      this, "reset_offset", {.min = 0, .fallback = 0, .doc = "A step in which a reset falls"}};
  Coefficient reset_phase{this, "reset_phase"};

  void prepare(Check& /*c*/) override {
    reset_phase.fill([&](int offset) { return offset % *reset_interval; }, reset_offset);
  }

  void step(Step& s) const override {
    const Mask due = s.clock(*reset_interval) == reset_phase;
    s.set(u, select(due, 0, u));
    s.set(v, select(due, 0, v));
    Lif::step(s);
  }
};

struct RewardLif : Lif {
  Dendrite a_third_factor_in{this, "a_third_factor_in"};
  State reward{this, "reward", Unsigned{7}};

  void step(Step& s) const override {
    Lif::step(s);
    s.set(reward, fit(a_third_factor_in, Unsigned{7}, Beyond::saturates));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Lif>("lif", "Loihi's leaky integrate-and-fire neuron"),
               neuron<TernaryLif>("ternary_lif", "A lif that emits +1 or -1 at two thresholds"),
               neuron<LifReset>("lif_reset", "A lif whose state is cleared at a fixed interval"),
               neuron<RewardLif>("reward_lif", "A lif that offers a second input as a third factor"))

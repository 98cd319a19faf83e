// Neurons whose spikes carry a value.
#include "loihi.hpp"

using namespace ranvier;

namespace {

struct SigmaDelta : Neuron {
  LiveKey<double> vth{this, "vth", {.doc = "Least change that is sent"}, RANVIER_PER_NEURON};
  LiveKey<double> bias{
      this, "bias", {.fallback = 0, .doc = "Added to the sum before the activation"}, RANVIER_PER_NEURON};
  Text act_mode{this, "act_mode", {.choices = "relu|unit", .fallback = "relu", .doc = "Activation function"}};
  Flag cum_error{this, "cum_error", {.fallback = false, .doc = "Compare the summed error with vth"}};
  Param spike_exp{
      this, "spike_exp", {.min = 0, .max = 7, .fallback = 0, .doc = "Fraction bits of a payload"}};
  Param state_exp{
      this, "state_exp", {.min = 0, .max = 7, .fallback = 0, .doc = "Further fraction bits of the state"}};
  State sigma{this, "sigma", loihi::state_bits};
  State act{this, "act", loihi::state_bits};
  State residue{this, "residue", loihi::state_bits};
  State error{this, "error", loihi::state_bits};
  Word scaled_bias{this, "scaled_bias"};
  Dendrite a_in{this, "a_in"};
  Word threshold{this, "threshold"};

  SigmaDelta() { checks_overflow = true; }

  void prepare(Check& c) override {
    const int shift = *spike_exp + *state_exp;
    loihi::follow_in_state_units(c, threshold, vth, shift);
    bias.store_per_neuron();
    loihi::follow_in_state_units(c, scaled_bias, bias, shift);
  }

  void step(Step& s) const override {
    s.set(sigma, sigma + a_in);
    const Value sum = sigma + scaled_bias;
    const Value activation = *act_mode == "relu" ? max(sum, 0) : sum;
    const Value delta = activation - act + residue;
    const Value pending = *cum_error ? error + delta : delta;
    const Value out = select(abs(pending) >= threshold, delta, 0);
    if (*cum_error) s.set(error, select(out != 0, 0, pending));
    s.set(residue, delta - out);
    s.set(act, activation);
    s.emit(out >> state_exp);
  }
};

struct GradedVec : Neuron {
  NeuronLive vth{
      this,
      "vth",
      {.min = 0, .max = loihi::state_bits.max, .fallback = 1, .doc = "Passes on an input larger than this"}};
  Param exp{this, "exp", {.fallback = 0, .doc = "Accepted as in Lava; it has no effect"}};
  State v{this, "v", {0, 0}};
  Dendrite a_in{this, "a_in"};

  void check(Check& c) const override {
    if (*exp != 0) c.warn(exp, "{} has no effect", *exp);
  }

  void step(Step& s) const override { s.emit(select(a_in > vth || a_in < -vth, a_in, 0)); }
};

}  // namespace

RANVIER_PLUGIN(neuron<SigmaDelta>("sigma_delta", "Sends the changes of its activation"),
               neuron<GradedVec>("graded_vec", "Passes on its input where it exceeds a threshold"))

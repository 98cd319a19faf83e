// The time courses of synaptic currents and conductances. As in NEST, the weights that are due in a step
// arrive at its end.
#pragma once

#include <numbers>

#include "keys.hpp"

namespace standard {

// The names and defaults of one receptor's members.
struct Receptor {
  const char* dendrite;
  const char* variable;
  const char* tau_key;
  double tau;
};

// The integral of e^(-a (1 - s) - b s) over s from 0 to 1. It is finite for any a and b from 0 on.
inline Float overlap(Float a, Float b) { return exp(-min(a, b)) * exprel(-abs(a - b)); }

// The same with a factor s. The closed form cancels where a is near b.
inline Float rising_overlap(Float a, Float b) {
  const Float gap = a - b;
  Float series = 0;
  for (int k = 7; k >= 0; --k) series = series * (gap * (1.0 / (k + 1))) + 1.0 / (k + 2);
  return select(abs(gap) < 0.5, exp(-a) * series, (exp(-b) - overlap(a, b)) / gap);
}

// A weight adds to a level, which then decays.
class Exponential {
 public:
  Exponential(Model* model, const Receptor& receptor)
      : model_(model),
        tau_(model, receptor.tau_key, positive(receptor.tau, "Synaptic time constant, ms")),
        level_(model, receptor.variable, any(0, "Before step 1, in the unit of the weights")),
        weights_(model, receptor.dendrite) {}

  [[nodiscard]] Float at_start() const { return level_; }
  [[nodiscard]] Float at_end() const { return decayed(level_, tau_, model_->dt()); }
  // Its mean over this step.
  [[nodiscard]] Float mean() const { return level_ * exprel(-model_->dt() / tau_); }
  // The same, with each moment weighted by the part of it that a membrane keeps. `leak` is dt / tau_m.
  [[nodiscard]] Float kept_mean(Float leak) const { return level_ * overlap(leak, model_->dt() / tau_); }

  void advance(const Hook& s) const { s.set(level_, at_end() + weights_); }

 private:
  const Model* model_;
  NeuronLiveReal tau_;
  InitialReal level_;
  RealDendrite weights_;
};

// A weight w gives the level w (t / tau) e^(1 - t / tau), which peaks at w.
class Alpha {
 public:
  Alpha(Model* model, const Receptor& receptor)
      : model_(model),
        tau_(model, receptor.tau_key, positive(receptor.tau, "Time from a spike's arrival to the peak, ms")),
        level_(model, receptor.variable, any(0, "Before step 1, in the unit of the weights")),
        rise_(model, std::string(receptor.variable) + "_rise"),
        weights_(model, receptor.dendrite) {}

  [[nodiscard]] Float at_start() const { return level_; }
  [[nodiscard]] Float at_end() const {
    return decayed(level_ + rise_ * (model_->dt() / tau_), tau_, model_->dt());
  }
  [[nodiscard]] Float mean() const { return kept_mean(0); }
  [[nodiscard]] Float kept_mean(Float leak) const {
    const Float rate = model_->dt() / tau_;
    return level_ * overlap(leak, rate) + rise_ * (rate * rising_overlap(leak, rate));
  }

  void advance(const Hook& s) const {
    s.set(level_, at_end());
    s.set(rise_, decayed(rise_, tau_, model_->dt()) + weights_ * std::numbers::e);
  }

 private:
  const Model* model_;
  NeuronLiveReal tau_;
  InitialReal level_;
  RealState rise_;
  RealDendrite weights_;
};

// A weight is the area of a pulse that lasts for the step in which it is due.
class Pulse {
 public:
  Pulse(Model* model, const Receptor& receptor) : model_(model), weights_(model, receptor.dendrite) {}

  [[nodiscard]] Float mean() const { return weights_ * (1 / model_->dt()); }
  void advance(const Hook& /*s*/) const {}

 private:
  const Model* model_;
  RealDendrite weights_;
};

// An excitatory and an inhibitory conductance, in uS.
template <class Shape>
struct Conductances {
  Conductances(Model* model, double tau_excitatory, double tau_inhibitory, double inhibitory_reversal)
      : excitatory(model, {"excitatory", "gsyn_exc", "tau_syn_E", tau_excitatory}),
        inhibitory(model, {"inhibitory", "gsyn_inh", "tau_syn_I", tau_inhibitory}),
        e_rev_e(model, "e_rev_E", any(0, "Excitatory reversal potential, mV")),
        e_rev_i(model, "e_rev_I", any(inhibitory_reversal, "Inhibitory reversal potential, mV")) {}

  // These two are means over the step. Holding a conductance at its mean is accurate to second order in dt.
  [[nodiscard]] Float total() const { return excitatory.mean() + inhibitory.mean(); }
  [[nodiscard]] Float current_at(Float v) const {
    return excitatory.mean() * (e_rev_e - v) + inhibitory.mean() * (e_rev_i - v);
  }
  // The current when a part of the step has passed. Each conductance follows the parabola that has its ends
  // and its mean.
  [[nodiscard]] Float current_during(Float v, Float part) const {
    const auto level = [&](const Shape& g) {
      const Float bulge = g.mean() * 6 - (g.at_start() + g.at_end()) * 3;
      return g.at_start() + (g.at_end() - g.at_start() + bulge * (1 - part)) * part;
    };
    return level(excitatory) * (e_rev_e - v) + level(inhibitory) * (e_rev_i - v);
  }

  void advance(const Hook& s) const {
    excitatory.advance(s);
    inhibitory.advance(s);
  }

  Shape excitatory, inhibitory;
  NeuronReal e_rev_e, e_rev_i;
};

// A steady current, and the DA for currents that vary in time. Declare it after the receptors, since a
// neuron's first DA is its default.
class Electrode {
 public:
  explicit Electrode(Model* model)
      : offset_(model, "i_offset", any(0, "A steady current, nA")), injected_(model, "current") {}

  [[nodiscard]] Float current() const { return offset_ + injected_; }

 private:
  NeuronLiveReal offset_;
  RealDendrite injected_;
};

}  // namespace standard

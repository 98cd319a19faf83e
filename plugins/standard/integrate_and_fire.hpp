// Leaky and adaptive exponential integrate-and-fire neurons, with PyNN's keys.
#pragma once

#include <ranvier/neuron.hpp>

#include "receptors.hpp"

namespace standard {

struct MembraneDefaults {
  double cm = 1;
  double tau_m = 20;
  double v_rest = -65;
  double v_thresh = -50;
};

class Membrane : public Neuron {
 protected:
  explicit Membrane(const MembraneDefaults& defaults = {})
      : cm(this, "cm", positive(defaults.cm, "Capacitance, nF")),
        tau_m(this, "tau_m", positive(defaults.tau_m, "Membrane time constant, ms")),
        v_rest(this, "v_rest", any(defaults.v_rest, "Resting potential, mV")),
        v_thresh(this, "v_thresh", any(defaults.v_thresh, "Threshold, mV")),
        v_reset(this, "v_reset", any(defaults.v_rest, "Potential after a spike, mV")),
        v(this, "v", any(defaults.v_rest, "Membrane potential before step 1, mV")) {}

  // What v gains in a step, if it starts with this net current and has this conductance beside the leak.
  [[nodiscard]] Float gain(Float current, Float conductance) const {
    return current * (dt() / cm * exprel(-dt() / tau_m - conductance * (dt() / cm)));
  }
  [[nodiscard]] Float leak_current(Float at) const { return (v_rest - at) * (cm / tau_m); }

  // Ends the step: adds to v unless the neuron is refractory, and fires and resets at the peak.
  Mask move(Step& s, Float increment, Float peak) const {
    const Mask is_free = !refractory_.holds();
    const Mask fires = is_free && v + increment >= peak;
    s.set(v, select(is_free && !fires, remainder_.add(s, v, increment, is_free && !fires),
                    select(fires, v_reset, v)));
    refractory_.update(s, fires, tau_refrac_);
    s.spike(fires);
    return fires;
  }
  [[nodiscard]] Mask is_refractory() const { return refractory_.holds(); }

  NeuronReal cm;
  NeuronLiveReal tau_m, v_rest, v_thresh, v_reset;
  InitialReal v;

 private:
  NeuronLiveReal tau_refrac_{this, "tau_refrac", from_zero(0.1, "Refractory period, ms")};
  Refractory refractory_{this};
  Remainder remainder_{this, "v_remainder"};
};

// Weights are jumps of v, in mV.
struct IfCurrDelta : Membrane {
  RealDendrite excitatory{this, "excitatory"}, inhibitory{this, "inhibitory"};
  Electrode electrode{this};

  void step(Step& s) const override {
    move(s, gain(leak_current(v) + electrode.current(), 0) + (excitatory + inhibitory), v_thresh);
  }
};

// The equations are linear, and a step solves them exactly.
template <class Shape>
struct IfCurr : Membrane {
  static constexpr double tau_syn = std::same_as<Shape, Alpha> ? 0.5 : 5;
  Shape excitatory{this, {"excitatory", "isyn_exc", "tau_syn_E", tau_syn}};
  Shape inhibitory{this, {"inhibitory", "isyn_inh", "tau_syn_I", tau_syn}};
  Electrode electrode{this};

  void step(Step& s) const override {
    const Float synaptic = excitatory.kept_mean(dt() / tau_m) + inhibitory.kept_mean(dt() / tau_m);
    move(s, gain(leak_current(v) + electrode.current(), 0) + synaptic * (dt() / cm), v_thresh);
    excitatory.advance(s);
    inhibitory.advance(s);
  }
};

template <class Shape>
struct IfCond : Membrane {
  static constexpr bool is_alpha = std::same_as<Shape, Alpha>;
  Conductances<Shape> synapses{this, is_alpha ? 0.3 : 5, is_alpha ? 0.5 : 5, -70};
  Electrode electrode{this};

  void step(Step& s) const override {
    move(s, gain(leak_current(v) + electrode.current() + synapses.current_at(v), synapses.total()), v_thresh);
    synapses.advance(s);
  }
};

// Brette and Gerstner (2005), by the Runge-Kutta method. A step in which a strong conductance or a short time
// constant could make that unstable is one of exponential Euler.
template <class Shape>
struct AdaptiveExponential : Membrane {
  AdaptiveExponential() : Membrane({.cm = 0.281, .tau_m = 9.3667, .v_rest = -70.6, .v_thresh = -50.4}) {}

  NeuronLiveReal v_spike{this, "v_spike", any(-40, "Potential at which it fires, mV")};
  NeuronReal delta_t{this, "delta_T", from_zero(2, "Slope factor, mV. With 0 it fires at v_thresh")};
  NeuronLiveReal a{this, "a", any(4, "Subthreshold adaptation, nS")};
  NeuronLiveReal b{this, "b", any(0.0805, "What a spike adds to w, nA")};
  NeuronLiveReal tau_w{this, "tau_w", positive(144, "Time constant of adaptation, ms")};
  InitialReal w{this, "w", any(0, "Adaptation current before step 1, nA")};
  Conductances<Shape> synapses{this, 5, 5, -80};
  Electrode electrode{this};

  // The limit is far past any current that fires the neuron within a step.
  [[nodiscard]] Float spike_current(Float at) const {
    return select(delta_t > 0, exp(min((at - v_thresh) * (1 / delta_t), 40)) * (delta_t * cm / tau_m), 0);
  }
  [[nodiscard]] Float resting_w(Float at) const { return (at - v_rest) * (a * 0.001); }

  void step(Step& s) const override {
    const Float peak = select(delta_t > 0, v_spike, v_thresh), held = v;
    // The variables are v, w and the part of the step that has passed.
    const auto slopes = [&](std::span<const Float> x) {
      const Float at = select(is_refractory(), held, min(x[0], peak));
      const Float current = leak_current(at) + spike_current(at) + electrode.current() +
                            synapses.current_during(at, x[2]) - x[1];
      return std::vector<Float>{current * (1 / cm), (resting_w(at) - x[1]) * (1 / tau_w), 1 / dt()};
    };
    const std::vector<Float> fine = increments(Method::rk4, dt(), {{v, w, 0}, slopes});

    const Float steady =
        leak_current(v) + spike_current(v) + electrode.current() + synapses.current_at(v) - w;
    const Mask is_stiff = synapses.total() * (dt() / cm) + (dt() / tau_m + dt() / tau_w) > 1;
    const Float adaptation = select(is_stiff, (w - resting_w(v)) * expm1(-dt() / tau_w), fine[1]);
    const Mask fires = move(s, select(is_stiff, gain(steady, synapses.total()), fine[0]), peak);
    s.set(w, w + adaptation + select(fires, b, 0));
    synapses.advance(s);
  }
};

}  // namespace standard

// Traub and Miles' Hodgkin-Huxley neuron, as in Brette et al. (2007), by the exponential Euler method.
#pragma once

#include <ranvier/neuron.hpp>

#include "receptors.hpp"

namespace standard {

class HodgkinHuxley : public Neuron {
 public:
  void step(Step& s) const override {
    const Float sodium = gbar_na_ * pow(m_, 3) * h_, potassium = gbar_k_ * pow(n_, 4);
    const Float excitation = synapses_.excitatory.at_start(), inhibition = synapses_.inhibitory.at_start();
    const Float current = (g_leak_ * (e_rev_leak_ - v_) + electrode_.current()) +
                          (sodium * (e_rev_na_ - v_) + potassium * (e_rev_k_ - v_)) +
                          (excitation * (synapses_.e_rev_e - v_) + inhibition * (synapses_.e_rev_i - v_));
    const Float conductance = g_leak_ + (sodium + potassium) + (excitation + inhibition);
    const Float moved = v_ + current * (dt() / cm_) * exprel(conductance * (-dt() / cm_));
    s.spike(v_ < v_thresh_ && moved >= v_thresh_);
    advance_gates(s, v_ - v_offset_);
    s.set(v_, moved);
    synapses_.advance(s);
  }

 private:
  static Float polynomial(Float x, std::initializer_list<double> coefficients) {
    Float sum = *coefficients.begin();
    for (const double coefficient : std::span(coefficients).subspan(1)) sum = sum * x + coefficient;
    return sum;
  }

  // x / (e^x - 1), given e^x. The quotient cancels near 0.
  static Float linoid(Float x, Float exponential) {
    const Float series = polynomial(x * x, {-1.0 / 720, 1.0 / 12, 1}) - x * 0.5;
    return select(abs(x).bits() < Float(0.4).bits(), series, x / (exponential - 1));
  }

  // `opening` and `closing` are the gate's rates times dt. The quotient is a fit of (1 - e^-z) / z for all z
  // from 0 on, within 2e-6, and is half the work of `exprel`. Its error changes a gate's speed, and never
  // where the gate comes to rest.
  static void advance(const Hook& s, const RealVariable& gate, Float opening, Float closing) {
    const Float z = opening + closing;
    const Float above =
        polynomial(z, {0.000181920905, 0.000985089105, 0.0102709379, 0.0618032069, 0.237602072, 1});
    const Float below = polynomial(
        z, {0.000181921171, 0.000984877312, 0.0102980113, 0.0605455886, 0.264139986, 0.737571194, 1});
    s.set(gate, gate + (opening - z * gate) * (above / below));
  }

  // Five of the six rates take their exponentials from powers of one.
  void advance_gates(const Hook& s, Float u) const {
    const Float per_40 = exp(u * -0.025);
    const Float per_5 = pow(per_40, 8), per_4 = per_5 * pow(per_40, 2);
    const Float shifted = per_5 * 2980.9579870417283;  // e^((40 - u) / 5)
    const Float x = 8 - u * 0.2;
    advance(s, m_, linoid(3.25 - u * 0.25, per_4 * 25.790339917193062) * (1.28 * dt()),
            linoid(x, shifted) * shifted * (1.4 * dt()));
    advance(s, h_, exp((17 - u) * (1.0 / 18)) * (0.128 * dt()), 4 * dt() / (1 + shifted));
    advance(s, n_, linoid(x - 5, per_5 * 20.085536923187668) * (0.16 * dt()),
            per_40 * (0.6420127083438707 * dt()));
  }

  static NumberSpec<double> gate(double fallback, const char* doc) {
    return {.min = 0, .max = 1, .fallback = fallback, .doc = doc};
  }

  NeuronReal cm_{this, "cm", positive(0.2, "Capacitance, nF")};
  NeuronReal gbar_na_{this, "gbar_Na", from_zero(20, "Greatest sodium conductance, uS")};
  NeuronReal gbar_k_{this, "gbar_K", from_zero(6, "Greatest potassium conductance, uS")};
  NeuronReal g_leak_{this, "g_leak", from_zero(0.01, "Leak conductance, uS")};
  NeuronReal e_rev_na_{this, "e_rev_Na", any(50, "Sodium's reversal potential, mV")};
  NeuronReal e_rev_k_{this, "e_rev_K", any(-90, "Potassium's reversal potential, mV")};
  NeuronReal e_rev_leak_{this, "e_rev_leak", any(-65, "The leak's reversal potential, mV")};
  NeuronLiveReal v_offset_{this, "v_offset",
                           any(-63, "Shifts the rates of the gates, and so the threshold, mV")};
  NeuronLiveReal v_thresh_{this, "v_thresh", any(-20, "It emits a spike when v rises through this, mV")};
  InitialReal v_{this, "v", any(-65, "Membrane potential before step 1, mV")};
  InitialReal m_{this, "m", gate(0, "Sodium's activation before step 1")};
  InitialReal h_{this, "h", gate(1, "Sodium's inactivation before step 1")};
  InitialReal n_{this, "n", gate(0, "Potassium's activation before step 1")};
  Conductances<Exponential> synapses_{this, 0.2, 2, -80};
  Electrode electrode_{this};
};

}  // namespace standard

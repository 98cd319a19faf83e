// Traub and Miles' Hodgkin-Huxley neuron in float32, as in benchmark 3 of Brette et al. (2007), by the
// exponential Euler method. Times are in ms, potentials in mV, conductances in nS and currents in pA.
#include <ranvier/neuron.hpp>
#include <ranvier/real.hpp>

using namespace ranvier;

namespace {

struct HodgkinHuxley : Neuron {
  Real dt{this, "dt", {.min = 0.001, .max = 0.1, .fallback = 0.1, .doc = "Length of a step, ms"}};
  Real unit{this, "unit", {.min = 1e-9, .max = 1e3, .fallback = 0.001, .doc = "What a weight of 1 adds, nS"}};
  LiveRealPerNeuron current{
      this, "current", {.min = -1e5, .max = 1e5, .fallback = 0, .doc = "A steady input, pA"}};
  InitialReal v{this, "v", {.min = -150, .max = 100, .fallback = -60, .doc = "Membrane potential, mV"}};
  InitialReal ge{this, "ge", {.fallback = 0, .doc = "Excitatory conductance, nS"}};
  InitialReal gi{this, "gi", {.fallback = 0, .doc = "Inhibitory conductance, nS"}};
  RealState m{this, "m", {0, 1}}, h{this, "h", {0, 1}}, n{this, "n", {0, 1}};
  State wait{this, "wait"};
  Dendrite excitation{this, "excitation"}, inhibition{this, "inhibition"};

  // One step of dx/dt = drive - rate * x.
  [[nodiscard]] Float advance(Float x, Float drive, Float rate) const {
    return x + (drive / rate - x) * -expm1(rate * -*dt);
  }

  void step(Step& s) const override {
    const Float excited = ge + to_float(excitation) * unit, inhibited = gi + to_float(inhibition) * unit;
    const Float sodium = 20000 * pow(m, 3) * h, potassium = 6000 * pow(n, 4);
    const Float drive = current + 10 * -60 + sodium * 50 + potassium * -90 + inhibited * -80;
    const Float moved =
        advance(v, drive * 0.005, (10 + sodium + potassium + excited + inhibited) * 0.005);  // 200 pF

    const Float u = v + 63;
    const auto gate = [&](const RealState& x, Float alpha, Float beta) {
      s.set(x, advance(x, alpha, alpha + beta));
    };
    gate(m, 1.28 / exprel((13 - u) * 0.25), 1.4 / exprel((u - 40) * 0.2));
    gate(h, 0.128 * exp((17 - u) * (1.0 / 18)), 4 / (1 + exp((40 - u) * 0.2)));
    gate(n, 0.16 / exprel((15 - u) * 0.2), 0.5 * exp((10 - u) * 0.025));

    const Mask fired = moved > -20 && wait == 0;
    s.spike(fired);
    s.set(wait, select(fired, static_cast<int>(std::lround(3 / *dt)) - 1, max(wait - 1, 0)));
    s.set(v, moved);
    s.set(ge, excited * std::exp(-*dt / 5));
    s.set(gi, inhibited * std::exp(-*dt / 10));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<HodgkinHuxley>("hodgkin_huxley", "Traub and Miles' neuron with conductance synapses"))

// The neuron of Izhikevich (2003), by Euler's method as in NEST. Weights are jumps of v, in mV.
#pragma once

#include <ranvier/neuron.hpp>

#include "receptors.hpp"

namespace standard {

struct Izhikevich : Neuron {
  NeuronLiveReal a{this, "a", from_zero(0.02, "Rate at which u recovers, per ms")};
  NeuronLiveReal b{this, "b", any(0.2, "Sensitivity of u to v, per ms")};
  NeuronLiveReal c{this, "c", any(-65, "Potential after a spike, mV")};
  NeuronLiveReal d{this, "d", any(2, "What a spike adds to u, mV/ms")};
  NeuronLiveReal v_thresh{this, "v_thresh", any(30, "Potential at which it fires, mV")};
  InitialReal v{this, "v", any(-70, "Membrane potential before step 1, mV")};
  InitialReal u{this, "u", any(-14, "Recovery variable before step 1, mV/ms")};
  RealDendrite excitatory{this, "excitatory"}, inhibitory{this, "inhibitory"};
  Electrode electrode{this};

  void step(Step& s) const override {
    const Float drive = electrode.current() * 1000;  // PyNN gives the membrane 1 pF
    const auto [drifted, recovered] = integrate(Method::euler, dt(), {v, u}, [&](Float x, Float y) {
      return std::array{(0.04 * x + 5) * x + 140 - y + drive, a * (b * x - y)};
    });
    const Float moved = drifted + (excitatory + inhibitory);
    const Mask fires = moved >= v_thresh;
    s.spike(fires);
    s.set(v, select(fires, c, moved));
    s.set(u, recovered + select(fires, d, 0));
  }
};

}  // namespace standard

// Quantisation: chooses the fixed-point scale, the integer that stands for 1.0, of each layer and link.
#pragma once

#include "circuit.hpp"

namespace ranvier::nir {

constexpr double state_limit = 1 << 29;  // of nir_neuron's i and v

struct LayerScale {
  double sum = 1;      // in the DA
  double state = 1;    // in i and v
  double payload = 1;  // in what it emits
  // The largest payload. For an input, the largest with which no sum can wrap.
  double payload_limit = 1;
};

struct LinkScale {
  double weight = 1;
  int exponent = 0;
};

struct Scales {
  std::vector<LayerScale> layers;
  std::vector<LinkScale> links;
};

// What samples showed of a layer in the float model.
struct Observed {
  double peak = 0;
  int fraction_bits = 0;  // that an input's values need to be exact, or many
};

// Without observations, ranges follow from the weights.
Scales choose_scales(const Circuit& circuit, const ImportOptions& options,
                     const std::vector<Observed>& observed, Report& report);

}  // namespace ranvier::nir

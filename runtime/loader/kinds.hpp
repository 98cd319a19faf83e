#pragma once

#include <ranvier/abi/plugin.h>

#include <array>
#include <ranvier/network.hpp>

namespace ranvier {

struct Kind {
  const char* noun;
  std::map<std::string, Declaration> Network::* section;
  Names host_keys;  // the first names the model
};

// In the order of ranvier_model_kind.
inline const std::array<Kind, 3> kinds{{{"neuron", &Network::populations, {"model", "shape"}},
                                        {"connection", &Network::connections, {"type", "from", "to"}},
                                        {"operator", &Network::operators, {"op", "from"}}}};

inline const Kind& kind_of(const ranvier_model& model) { return kinds.at(model.kind - RANVIER_NEURON); }

}  // namespace ranvier

// The names and the version that the reader and the writer of network files share.
#pragma once

#include <algorithm>
#include <array>
#include <ranvier/error.hpp>
#include <ranvier/network.hpp>

namespace ranvier {

constexpr int network_format = 2;

// In the order of Overflow.
inline constexpr std::array<std::string_view, 3> overflow_names{"stop", "saturate", "wrap"};

inline Overflow overflow_named(std::string_view name) {
  const auto found = std::ranges::find(overflow_names, name);
  if (found == overflow_names.end()) throw InputError(R"(it must be "stop", "saturate" or "wrap")");
  return static_cast<Overflow>(found - overflow_names.begin());
}

// The tables of a network file, in their usual order.
inline constexpr std::pair<const char*, std::map<std::string, Declaration> Network::*> network_sections[] = {
    {"inputs", &Network::inputs},
    {"populations", &Network::populations},
    {"connections", &Network::connections},
    {"operators", &Network::operators},
    {"probes", &Network::probes}};

// Refuses a length of a step that is not a sensible number of ms.
void check_dt(double dt);

}  // namespace ranvier

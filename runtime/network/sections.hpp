#pragma once

#include <ranvier/network.hpp>

namespace ranvier {

// The tables of a network file, in their usual order.
inline constexpr std::pair<const char*, std::map<std::string, Declaration> Network::*> network_sections[] = {
    {"inputs", &Network::inputs},
    {"populations", &Network::populations},
    {"connections", &Network::connections},
    {"operators", &Network::operators},
    {"probes", &Network::probes}};

}  // namespace ranvier

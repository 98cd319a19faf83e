// Splits a population over cores. Each core takes the longest run of neurons that fits with its synapses.
#pragma once

#include "compiler/packer.hpp"

namespace ranvier::compiler {

struct Partition {
  std::vector<core::Range> cores;
  std::vector<Packer> packers;  // one for each incoming wiring
};

// Both refuse the population, at `keys`, if even one neuron does not fit. The first gives nothing if it needs
// several cores, and the second is for that case.
std::optional<Partition> keep_whole(const core::ImageView& image, std::uint32_t group,
                                    const std::vector<const Wiring*>& incoming, const Keys& keys);
Partition split(const core::ImageView& image, std::uint32_t group, const std::vector<const Wiring*>& incoming,
                const Keys& keys);

}  // namespace ranvier::compiler

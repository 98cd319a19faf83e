// Splits a population over cores. Each core takes as many consecutive neurons as fit with their synapses.
#pragma once

#include "compiler/packer.hpp"

namespace ranvier::compiler {

struct Partition {
  std::vector<core::Range> cores;
  std::vector<Packer> packers;  // one for each incoming wiring
};

// `keep_whole` returns nothing if the population needs several cores, and `split` handles that case. Both
// throw an error that points at `keys` if a single neuron does not fit.
std::optional<Partition> keep_whole(const core::ImageView& image, std::uint32_t group,
                                    const std::vector<const Wiring*>& incoming, const Keys& keys,
                                    bool finds_fan_in);
Partition split(const core::ImageView& image, std::uint32_t group, const std::vector<const Wiring*>& incoming,
                const Keys& keys);

// Whether an unsplit population still fits its core, once overflow checks have added code and variables.
bool fits_one_core(const core::ImageView& image, std::uint32_t group, const Partition& whole);

}  // namespace ranvier::compiler

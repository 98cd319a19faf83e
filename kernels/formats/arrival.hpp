// A rule that learns by time of arrival flags a source for as long as its spike is on its way, and then
// changes only the synapses whose delay is over. This finds the value by which it tells those from the
// others.
#pragma once

#include <optional>

#include "ir/microcode.hpp"

namespace ranvier::kernels {

// An instruction of the pass that follows from the source's variables and the synapse's fixed delay alone.
// Where it and the target's flag are 0, the pass provably changes nothing, and no check fails.
std::optional<std::uint32_t> find_arrival_test(const core::ImageView& image,
                                               const core::Connection& connection, const core::Pass& pass);

}  // namespace ranvier::kernels

// Writes a network's programs and variables into the draft, with their final numbers.
#pragma once

#include "compiler/programs.hpp"

namespace ranvier::compiler {

// Links with no overflow checks and no dither. This needs no wiring, and its programs are the ones whose
// hashes identify the network to a checkpoint.
void link_unchecked(const Source& source, Draft& draft);

// Replaces the unchecked programs by the final programs. `fan_ins` has the largest fan-in of each connection
// that has indexed rows and a target whose sums may not wrap.
void link(const Source& source, Draft& draft, std::span<const std::uint32_t> fan_ins);

}  // namespace ranvier::compiler

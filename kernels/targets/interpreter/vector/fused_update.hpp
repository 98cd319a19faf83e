// An update for steps whose spikes went straight to its currents, as in passes/fuse_accumulators.cpp.
#pragma once

#include <map>

#include "ir/microcode.hpp"

namespace ranvier::kernels {

struct FusedUpdate {
  std::vector<core::Instruction> code;              // which has no checks
  std::map<std::uint32_t, std::uint32_t> currents;  // by accumulator. It is empty if none can be fused
};

// `readers` counts, for each variable, all that loads or takes it.
FusedUpdate fuse_update(const core::ImageView& image, Code code, std::span<const int> readers);

}  // namespace ranvier::kernels

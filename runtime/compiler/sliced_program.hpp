// Rewrites the programs of a connection between slices, whose model knows only the slices.
#pragma once

#include <span>
#include <vector>

#include "core/opcodes.hpp"
#include "image/slice.hpp"

namespace ranvier::compiler {

// The result counts sources and targets within the slices, and has no effect in the lanes outside them.
std::vector<core::Instruction> confine_to_slices(std::span<const core::Instruction> code, std::uint32_t hook,
                                                 const Slice& sources, const Slice& targets);

}  // namespace ranvier::compiler

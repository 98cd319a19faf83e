// Rewrites the programs of a connection between slices, whose model knows only the slices.
#pragma once

#include <span>
#include <vector>

#include "core/opcodes.hpp"
#include "image/slice.hpp"

namespace ranvier::compiler {

// The result counts sources and targets within the slices, and has no effect in the lanes outside them.
// In a target pass, it also turns a load of a per-source variable into one at the source of the same number.
std::vector<core::Instruction> confine_to_slices(std::span<const core::Instruction> code, std::uint32_t hook,
                                                 const Slice& sources, const Slice& targets,
                                                 std::span<const core::Variable> variables);

}  // namespace ranvier::compiler

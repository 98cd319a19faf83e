// Finds the work of a program that a branch can skip when no lane will use it.
#pragma once

#include "ir/microcode.hpp"

namespace ranvier::kernels {

// For each instruction, the condition without which its value is not used, or none. A condition counts only
// if it saves a costly opcode, since a branch costs more than most arithmetic. Pinned instructions always
// run.
std::vector<std::uint32_t> find_guards(std::span<const core::Instruction> code,
                                       const std::vector<bool>& is_pinned);

}  // namespace ranvier::kernels

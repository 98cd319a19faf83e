// Finds the work of a program that a branch can skip when no lane will use it.
#pragma once

#include <array>
#include <vector>

#include "codegen/shard_view.hpp"

namespace ranvier::kernels {

inline std::vector<std::uint32_t> operands_of(const core::Instruction& instruction) {
  const std::array<std::uint32_t, 3> all{instruction.a, instruction.b, instruction.c};
  return {all.begin(), all.begin() + core::operand_count(instruction.op)};
}

// For each instruction, the condition without which no one needs its value, or none. Only those conditions
// count that save a division or a draw, since a branch costs more than most arithmetic.
std::vector<std::uint32_t> find_guards(std::span<const core::Instruction> code,
                                       const std::vector<bool>& is_pinned);

}  // namespace ranvier::kernels

// Translates microcode to operations, for blocks of one shape.
#pragma once

#include <vector>

#include "ir/microcode.hpp"
#include "targets/interpreter/vector/operation.hpp"

namespace ranvier::kernels {

// How the numbers of an axis change from lane to lane.
enum class Spread : std::uint8_t { same, run, other };

struct BlockShape {
  Spread source, target, synapse;
  bool has_checks;
  bool has_carries;  // if not, all are 0

  bool operator==(const BlockShape&) const = default;
};

// A program, with what all of its plans have in common.
struct PlannedCode {
  const core::ImageView& image;
  Code code;
  std::uint32_t hook;
  std::span<const core::Field> fields;
  std::vector<bool> is_uniform = {};           // in all lanes of all blocks
  std::vector<std::uint32_t> kept_draws = {};  // the instructions whose draws lie ready, `draw_pitch` apart
  std::uint32_t draw_pitch = 0;

  // Among the uniforms, word 0 is 0, and word i + 1 has the value of instruction i. If that accesses the same
  // element in all lanes, this word says how far into the variable the element starts.
  [[nodiscard]] std::uint32_t element_word(std::uint32_t i) const { return code.size() + 1 + i; }
};

struct LanePlan {
  BlockShape shape;
  std::vector<std::uint32_t> block_uniforms;  // the instructions that are uniform only within a block
  std::vector<Operation> operations;
};

// The operand that gives the element of a variable, or none.
inline std::uint32_t element_operand(const core::Instruction& instruction) {
  if (instruction.op == RANVIER_OP_LOADX) return instruction.a;
  return instruction.op == RANVIER_OP_STOREX ? instruction.b : core::none;
}

// It needs at most a row of scratch for each instruction, and one more.
LanePlan plan_lanes(const PlannedCode& program, BlockShape shape);

}  // namespace ranvier::kernels

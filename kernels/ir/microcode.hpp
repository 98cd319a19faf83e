// What the passes and formats ask about a verified program of microcode.
#pragma once

#include <array>
#include <vector>

#include "core/image_view.hpp"
#include "core/intervals.hpp"

namespace ranvier::kernels {

using Code = std::span<const core::Instruction>;

inline std::vector<std::uint32_t> operands_of(const core::Instruction& instruction) {
  const std::array<std::uint32_t, 3> all{instruction.a, instruction.b, instruction.c};
  return {all.begin(), all.begin() + core::operand_count(instruction.op)};
}

inline bool is_constant(const core::Instruction& instruction, int number) {
  return instruction.op == RANVIER_OP_CONST && instruction.imm == number;
}

inline bool has_checks(Code code) {
  return std::ranges::any_of(code, [](const core::Instruction& each) { return core::is_check(each.op); });
}

// The instructions that are the same in every lane, and without `may_use_time` also in every step of a
// launch.
inline std::vector<bool> find_uniform(const core::ImageView& image, Code code, bool may_use_time = true) {
  std::vector<bool> is_uniform;
  for (const core::Instruction& instruction : code) {
    const int op = instruction.op;
    bool uniform = core::loads_variable(op)
                       ? image.variables[instruction.imm].side == RANVIER_UNIFORM
                       : core::is_arithmetic(op) || op == RANVIER_OP_CONST ||
                             (may_use_time && core::has_class(op, core::OpcodeClass::time));
    for (const std::uint32_t operand : operands_of(instruction)) uniform = uniform && is_uniform[operand];
    is_uniform.push_back(uniform);
  }
  return is_uniform;
}

// About how many machine instructions one lane takes.
inline std::uint64_t lane_cost(Code code) {
  std::uint64_t cost = 0;
  for (const core::Instruction& instruction : code) cost += core::opcodes[instruction.op].cost;
  return cost;
}

// The interval of every instruction. read(i) gives that of one which reads a variable, a DA or a field.
template <class Read>
std::vector<core::Known> intervals_of(Code code, Read read) {
  std::vector<core::Known> known(code.size());
  for (std::uint32_t i = 0; i < code.size(); ++i) {
    const int op = code[i].op;
    const bool reads =
        core::has_class(op, core::OpcodeClass::load) || core::has_class(op, core::OpcodeClass::take);
    const core::Interval exact = core::is_arithmetic(op) ? core::exact_interval(code, known, i)
                                 : reads                 ? read(i)
                                                         : core::leaf_interval(code[i]);
    known[i] = {core::is_product(op) ? exact.clamped() : exact.wrapped(), !exact.fits()};
    // A variable that decays wholly in one step is x - (x + dither).
    const core::Instruction& loss = code[op == RANVIER_OP_SUB ? code[i].b : i];
    const bool is_sum = loss.op == RANVIER_OP_ADD || loss.op == RANVIER_OP_DITHER;
    if (op == RANVIER_OP_SUB && is_sum && loss.a == code[i].a && !known[code[i].b].may_have_wrapped &&
        known[loss.b].values.min >= 0)
      known[i] = {{-known[loss.b].values.max, -known[loss.b].values.min}, false};
  }
  return known;
}

inline bool may_fail_check(Code code, std::span<const core::Known> known) {
  return std::ranges::any_of(code, [&](const core::Instruction& check) {
    if (!core::is_check(check.op)) return false;
    if (check.op == RANVIER_OP_CHECK_EXACT) return known[check.a].may_have_wrapped;
    return !core::Interval{known[check.b].values.max, known[check.c].values.min}.holds(known[check.a].values);
  });
}

}  // namespace ranvier::kernels

// Symbolic differentiation of recorded floats that are linear in a variable.
#pragma once

#include <array>
#include <optional>
#include <ranvier/sdk/float.hpp>

namespace ranvier {
inline namespace sdk {
namespace internal {

// The factor of a variable in an expression. Empty stands for 0, so that no instruction is spent on it.
using Factor = std::optional<Float>;

inline Factor plus(const Factor& a, const Factor& b) { return a && b ? *a + *b : a ? a : b; }
inline Factor times(const Factor& a, const Factor& b) { return a && b ? Factor(*a * *b) : std::nullopt; }

// A copy of x that no earlier instruction uses. It costs nothing, since the compiler folds it.
inline Float fresh_copy(Float x) { return Float::from_bits(x.bits() | 0); }

// How each value that is recorded so far depends on one variable.
class LinearForms {
 public:
  // `variable` is one of the `unknowns`, which are fresh copies. No factor may depend on any of those.
  LinearForms(Float variable, std::span<const Float> unknowns) : forms_(Recorder::active().code.size()) {
    for (const Float& unknown : unknowns) forms_[unknown.bits().number()].varies = true;
    forms_[variable.bits().number()].factor = Float(1);
    for (std::size_t i = 0; i < forms_.size(); ++i) {
      if (!forms_[i].varies) forms_[i] = follow(Recorder::active().code[i]);
    }
  }

  [[nodiscard]] bool is_linear(Float value) const { return forms_[value.bits().number()].is_linear; }
  [[nodiscard]] Factor factor(Float value) const { return forms_[value.bits().number()].factor; }

 private:
  struct Form {
    bool varies = false;  // with any of the unknowns
    bool is_linear = true;
    Factor factor = std::nullopt;
  };

  // Takes a copy, since recording moves the code.
  [[nodiscard]] Form follow(const ranvier_instruction instruction) const {
    static constexpr std::array operand_counts{
#define RANVIER_OPCODE(name, number, operands, ...) operands,
#include <ranvier/abi/opcodes.def>
#undef RANVIER_OPCODE
    };
    const int count = operand_counts.at(instruction.op);
    const Form a = count > 0 ? forms_[instruction.a] : Form{};
    const Form b = count > 1 ? forms_[instruction.b] : Form{};
    const Form c = count > 2 ? forms_[instruction.c] : Form{};
    if (!a.varies && !b.varies && !c.varies) return {};
    const Form nonlinear{true, false};
    if (!a.is_linear || !b.is_linear || !c.is_linear) return nonlinear;
    const auto linear = [](const Factor& factor) { return Form{true, true, factor}; };
    const auto operand = [](std::uint16_t number) { return Float::from_bits(Value::numbered(number)); };
    const auto negated = [](const Factor& factor) { return factor ? Factor(-*factor) : std::nullopt; };
    switch (instruction.op) {
      case RANVIER_OP_FINITE: return a;
      case RANVIER_OP_FADD: return linear(plus(a.factor, b.factor));
      case RANVIER_OP_FSUB: return linear(plus(a.factor, negated(b.factor)));
      case RANVIER_OP_FMUL:
        if (a.varies && b.varies) return nonlinear;
        return linear(a.varies ? times(a.factor, operand(instruction.b))
                               : times(operand(instruction.a), b.factor));
      case RANVIER_OP_FDIV:
        if (b.varies) return nonlinear;
        return linear(a.factor ? Factor(*a.factor / operand(instruction.b)) : std::nullopt);
      case RANVIER_OP_XOR:
        return is_constant(instruction.b, Bounds{}.min) ? linear(negated(a.factor)) : nonlinear;
      case RANVIER_OP_OR: return is_constant(instruction.b, 0) ? a : nonlinear;
      case RANVIER_OP_SELECT:
        if (a.varies) return nonlinear;
        if (!b.factor && !c.factor) return linear(std::nullopt);
        return linear(
            select(Mask(Value::numbered(instruction.a)), b.factor.value_or(0), c.factor.value_or(0)));
      default: return nonlinear;
    }
  }

  static bool is_constant(std::uint16_t number, int value) {
    const ranvier_instruction& instruction = Recorder::active().code[number];
    return instruction.op == RANVIER_OP_CONST && instruction.imm == value;
  }

  std::vector<Form> forms_;  // by instruction
};

}  // namespace internal
}  // namespace sdk
}  // namespace ranvier

#include "compiler/sliced_program.hpp"

#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

class SlicedCode {
 public:
  using Number = std::uint16_t;

  Number add(const core::Instruction& instruction) {
    if (code.size() > UINT16_MAX) refuse("a hook is past the limit of {} instructions", UINT16_MAX + 1);
    code.push_back(instruction);
    return static_cast<Number>(code.size() - 1);
  }
  Number add(Number op, Number a = 0, Number b = 0, Number c = 0) { return add({op, a, b, c, 0}); }
  Number constant(std::uint32_t value) {
    return add({RANVIER_OP_CONST, 0, 0, 0, static_cast<std::int32_t>(value)});
  }

  // As Slice::index_of, for a lane of the slice. `op` gives the lane's number.
  Number index(Number op, const Slice& slice) {
    if (slice.is_whole()) return add(op);
    const Number past = past_first(op, slice);
    if (slice.step() == 1) return past;
    const Number skipped = constant((slice.step() - 1) * slice.row_size());
    return add(RANVIER_OP_SUB, past, add(RANVIER_OP_MUL, strides(past, slice), skipped));
  }

  // As Slice::neuron, for an index that is first clamped to the slice.
  Number neuron(Number given, const Slice& slice) {
    if (slice.is_whole()) return given;
    const Number raised = add(RANVIER_OP_MAX, given, constant(0));
    const Number own = add(RANVIER_OP_MIN, raised, constant(slice.size() - 1));
    const Number rows = add(RANVIER_OP_DIV, own, constant(slice.row_size()));
    const Number skipped = add(RANVIER_OP_MUL, rows, constant((slice.step() - 1) * slice.row_size()));
    const Number past = add(RANVIER_OP_ADD, own, skipped);
    return add(RANVIER_OP_ADD, past, constant(slice.neuron(0)));
  }

  // 1 in the lanes of the slice, and 0 in the others.
  Number is_inside(Number op, const Slice& slice) {
    const Number past = past_first(op, slice);
    const std::uint32_t span = slice.neuron(slice.size() - 1) - slice.neuron(0) + 1;
    const Number has_begun = add(RANVIER_OP_LT, constant(UINT32_MAX), past);
    const Number is_between = add(RANVIER_OP_AND, has_begun, add(RANVIER_OP_LT, past, constant(span)));
    if (slice.step() == 1) return is_between;
    const Number stride = constant(slice.step() * slice.row_size());
    const Number in_stride = add(RANVIER_OP_SUB, past, add(RANVIER_OP_MUL, strides(past, slice), stride));
    return add(RANVIER_OP_AND, is_between, add(RANVIER_OP_LT, in_stride, constant(slice.row_size())));
  }

  std::vector<core::Instruction> code;

 private:
  Number past_first(Number op, const Slice& slice) {
    const Number lane = add(op);
    return add(RANVIER_OP_SUB, lane, constant(slice.neuron(0)));
  }
  Number strides(Number past, const Slice& slice) {
    return add(RANVIER_OP_DIV, past, constant(slice.step() * slice.row_size()));
  }
};

}  // namespace

std::vector<core::Instruction> confine_to_slices(std::span<const core::Instruction> code, std::uint32_t hook,
                                                 const Slice& sources, const Slice& targets,
                                                 std::span<const core::Variable> variables) {
  SlicedCode out;
  std::optional<SlicedCode::Number> is_inside;
  if (hook == RANVIER_SOURCE_PASS && !sources.is_whole())
    is_inside = out.is_inside(RANVIER_OP_SOURCE, sources);
  if (hook == RANVIER_TARGET_PASS && !targets.is_whole())
    is_inside = out.is_inside(RANVIER_OP_TARGET, targets);
  std::vector<SlicedCode::Number> numbers;  // each given instruction's place in the result
  numbers.reserve(code.size());
  for (core::Instruction instruction : code) {
    const std::array operands{&instruction.a, &instruction.b, &instruction.c};
    for (int k = 0; k < core::operand_count(instruction.op); ++k) {
      if (*operands[k] >= numbers.size())
        refuse("instruction {} uses a value that is not computed before it in this hook", numbers.size());
      *operands[k] = numbers[*operands[k]];
    }
    if (hook == RANVIER_TARGET_PASS && core::loads_variable(instruction.op) &&
        instruction.op != RANVIER_OP_LOAD_AT && variables[instruction.imm].side == RANVIER_SOURCES) {
      const SlicedCode::Number element = instruction.op == RANVIER_OP_LOADX ? instruction.a : out.constant(0);
      instruction = {RANVIER_OP_LOAD_AT, out.index(RANVIER_OP_TARGET, targets), element, 0, instruction.imm};
    }
    if (instruction.op == RANVIER_OP_LOAD_AT) instruction.a = out.neuron(instruction.a, sources);
    if (is_inside && instruction.op == RANVIER_OP_EMIT) {
      instruction.a = out.add(RANVIER_OP_SELECT, *is_inside, instruction.a, out.constant(0));
    } else if (is_inside && core::stores_variable(instruction.op)) {
      const SlicedCode::Number held = instruction.op == RANVIER_OP_STORE
                                          ? out.add({RANVIER_OP_LOAD, 0, 0, 0, instruction.imm})
                                          : out.add({RANVIER_OP_LOADX, instruction.b, 0, 0, instruction.imm});
      instruction.a = out.add(RANVIER_OP_SELECT, *is_inside, instruction.a, held);
    }
    const Slice& end = instruction.op == RANVIER_OP_SOURCE ? sources : targets;
    numbers.push_back(core::has_class(instruction.op, core::OpcodeClass::index)
                          ? out.index(instruction.op, end)
                          : out.add(instruction));
  }
  return std::move(out.code);
}

}  // namespace ranvier::compiler

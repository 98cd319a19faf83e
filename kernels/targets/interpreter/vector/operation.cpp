#include "targets/interpreter/vector/operation.hpp"

#include <algorithm>

namespace ranvier::kernels {
namespace {

auto reader_of(const Frame& frame, Operand operand) {
  return [values = frame.address(operand), mask = operand.is_uniform() ? 0 : -1](int lane) {
    return values[lane & mask];
  };
}

void write_by_lane(const Operation& operation, const Frame& frame) {
  const core::Variable& variable = frame.variables[operation.imm];
  const LaneAxis axis = frame.axis(base_of(variable, frame.hook));
  const auto a = reader_of(frame, operation.a), b = reader_of(frame, operation.b);
  const auto each = [=, count = frame.count, array = frame.state + variable.offset](auto write) {
    for (int i = 0; i < count; ++i) write(array + axis[i], i);
  };
  const std::size_t lanes = variable.lanes;
  const auto width = static_cast<int>(variable.width);
  switch (operation.op) {
    case RANVIER_OP_STORE: return each([=](int* word, int i) { *word = a(i); });
    case RANVIER_OP_STOREX:
      return each([=](int* word, int i) { word[core::clamp_element(b(i), width) * lanes] = a(i); });
    case RANVIER_OP_REDUCE_MIN: return each([=](int* word, int i) { *word = std::min(*word, a(i)); });
    case RANVIER_OP_REDUCE_MAX: return each([=](int* word, int i) { *word = std::max(*word, a(i)); });
    case RANVIER_OP_REDUCE_SUM:
      return each([=](int* word, int i) {
        word[lanes] = core::add(word[lanes], core::carry_of(*word, a(i)));
        *word = core::add(*word, a(i));
      });
    default: __builtin_trap();
  }
}

}  // namespace

void execute_by_lane(const Operation& operation, const Frame& frame) {
  if (core::stores_variable(operation.op)) return write_by_lane(operation, frame);
  const auto a = reader_of(frame, operation.a), b = reader_of(frame, operation.b),
             c = reader_of(frame, operation.c), condition = reader_of(frame, operation.out);
  const LaneAxis neurons = frame.hook == RANVIER_SOURCE_PASS ? frame.block.source : frame.block.target;
  for (int i = 0; i < frame.count; ++i) {
    if (!core::is_check(operation.op)) {
      frame.address(operation.out)[i] = core::compute(operation.op, a(i), b(i), c(i), operation.imm);
    } else if (operation.op == RANVIER_OP_CHECK_RANGE
                   ? a(i) < b(i) || a(i) > c(i)
                   : condition(i) != 0 && core::wrapped(operation.origin, b(i), c(i), a(i))) {
      *frame.overflow = core::first_of(
          *frame.overflow,
          {frame.step, static_cast<std::uint32_t>(operation.imm), frame.first_target + neurons[i]});
    }
  }
}

}  // namespace ranvier::kernels

#include "reference/interpreter.hpp"

#include <algorithm>
#include <utility>

#include "core/philox.hpp"

namespace ranvier::reference {
namespace {

using Operation = void (*)(const int32_t*, const int32_t*, const int32_t*, int32_t, uint32_t, int32_t*);

template <int Op>
void compute_lanes(const int32_t* a, const int32_t* b, const int32_t* c, int32_t imm, uint32_t count,
                   int32_t* out) {
  for (uint32_t i = 0; i < count; ++i) out[i] = core::compute(Op, a[i], b[i], c[i], imm);
}

// One loop for each opcode, so that the choice is made once a block and not once a lane.
template <int Op>
constexpr Operation operation_of() {
  if constexpr (core::is_arithmetic(Op)) return &compute_lanes<Op>;
  return nullptr;
}

constexpr auto operations = []<int... Op>(std::integer_sequence<int, Op...>) {
  return std::array{operation_of<Op>()...};
}(std::make_integer_sequence<int, RANVIER_OPCODE_COUNT>{});

}  // namespace

void Interpreter::run(const Invocation& call, Block& block) {
  const uint32_t count = block.count;
  std::fill_n(block.result.data(), count, 0);
  const auto first = static_cast<int32_t>(call.hook == RANVIER_SOURCE_PASS ? 0 : call.first_target);
  uint32_t index = 0;
  for (const core::Instruction& instruction : core::slice(image_.code, call.code)) {
    int32_t* out = value(index++);
    switch (instruction.op) {
      case RANVIER_OP_CONST: std::fill_n(out, count, instruction.imm); break;
      case RANVIER_OP_TAKE:
        if (call.hook == RANVIER_FINISH) {
          std::copy_n(block.sum.data(), count, out);
          break;
        }
        [[fallthrough]];
      case RANVIER_OP_LOAD:
      case RANVIER_OP_STORE:
      case RANVIER_OP_LOADX:
      case RANVIER_OP_LOAD_AT:
      case RANVIER_OP_REDUCE_SUM:
      case RANVIER_OP_REDUCE_MIN:
      case RANVIER_OP_REDUCE_MAX:
      case RANVIER_OP_STOREX: access_variable(instruction, call, block, out); break;
      case RANVIER_OP_LOAD_FIELD:
      case RANVIER_OP_STORE_FIELD: access_field(instruction, call, block, out); break;
      case RANVIER_OP_EMIT: std::copy_n(value(instruction.a), count, block.result.data()); break;
      case RANVIER_OP_SOURCE: std::copy_n(block.source.data(), count, out); break;
      case RANVIER_OP_TARGET:
        for (uint32_t i = 0; i < count; ++i) out[i] = first + block.target[i];
        break;
      case RANVIER_OP_ITER: std::fill_n(out, count, call.iter); break;
      case RANVIER_OP_STEP: std::fill_n(out, count, static_cast<int32_t>(call.step)); break;
      case RANVIER_OP_CLOCK:
        std::fill_n(out, count, static_cast<int32_t>(call.step % instruction.imm));
        break;
      case RANVIER_OP_RANDOM:
        for (uint32_t i = 0; i < count; ++i) {
          out[i] = core::random_bits(call.stream, call.step, block.source[i], first + block.target[i],
                                     block.ordinal[i], call.iter, instruction.imm);
        }
        break;
      case RANVIER_OP_CHECK_RANGE:
      case RANVIER_OP_CHECK_EXACT: check(instruction, call, block, first); break;
      case RANVIER_OP_ASSUME_RANGE: break;
      default:
        operations[instruction.op](value(instruction.a), value(instruction.b), value(instruction.c),
                                   instruction.imm, count, out);
    }
  }
  if (observer.tell != nullptr) observer.tell(observer.context, call, block, values_);
}

void Interpreter::check(const core::Instruction& instruction, const Invocation& call, const Block& block,
                        int32_t first_target) {
  const auto test = [&](auto fails) {
    uint32_t failures = 0;
    for (uint32_t i = 0; i < block.count; ++i) failures |= fails(i) ? 1 : 0;
    for (uint32_t i = 0; failures != 0 && i < block.count; ++i) {
      if (!fails(i)) continue;
      const int32_t neuron =
          call.hook == RANVIER_SOURCE_PASS ? block.source[i] : first_target + block.target[i];
      overflow = core::first_of(
          overflow, {call.step, static_cast<uint32_t>(instruction.imm), static_cast<uint32_t>(neuron)});
    }
  };
  const int32_t* checked = value(instruction.a);
  if (instruction.op == RANVIER_OP_CHECK_RANGE) {
    return test([&, least = value(instruction.b), greatest = value(instruction.c)](uint32_t i) {
      return checked[i] < least[i] || checked[i] > greatest[i];
    });
  }
  const core::Instruction& origin = image_.code[call.code.first + instruction.a];
  const auto test_exact = [&, a = value(origin.a), b = value(origin.b),
                           counts = value(instruction.b)](auto op) {
    test([&](uint32_t i) { return core::wrapped(op, a[i], b[i], checked[i]) && counts[i] != 0; });
  };
  // Sums are the common case, and get loops of their own.
  if (origin.op == RANVIER_OP_ADD) return test_exact(std::integral_constant<int, RANVIER_OP_ADD>{});
  if (origin.op == RANVIER_OP_SUB) return test_exact(std::integral_constant<int, RANVIER_OP_SUB>{});
  test_exact(origin.op);
}

void Interpreter::access_variable(const core::Instruction& instruction, const Invocation& call,
                                  const Block& block, int32_t* out) const {
  const core::Variable& variable = image_.variables[instruction.imm];
  const bool by_source = variable.side == RANVIER_SOURCES || call.hook == RANVIER_SOURCE_PASS;
  const Lanes<int32_t>& lane = variable.side == RANVIER_TAPS ? block.tap
                               : by_source                   ? block.source
                                                             : block.target;
  const auto width = static_cast<int>(variable.width);
  const auto word = [&](uint32_t i, int element) -> int32_t& {
    const uint32_t row = core::clamp_element(element, width) * variable.lanes;
    return state_[variable.offset + row + (variable.side == RANVIER_UNIFORM ? 0 : lane[i])];
  };
  const int32_t* a = value(instruction.a);
  const int32_t* b = value(instruction.b);
  const auto due = instruction.op == RANVIER_OP_TAKE ? static_cast<int>(call.step % variable.width) : 0;
  for (uint32_t i = 0; i < block.count; ++i) {
    switch (instruction.op) {
      case RANVIER_OP_LOAD: out[i] = word(i, 0); break;
      case RANVIER_OP_STORE: word(i, 0) = a[i]; break;
      case RANVIER_OP_LOADX: out[i] = word(i, a[i]); break;
      case RANVIER_OP_STOREX: word(i, b[i]) = a[i]; break;
      case RANVIER_OP_LOAD_AT:
        out[i] = state_[variable.offset + core::clamp_element(b[i], width) * variable.lanes +
                        core::clamp_element(a[i], static_cast<int>(variable.lanes))];
        break;
      case RANVIER_OP_REDUCE_SUM:
        word(i, 1) = core::add(word(i, 1), core::carry_of(word(i, 0), a[i]));
        word(i, 0) = core::add(word(i, 0), a[i]);
        break;
      case RANVIER_OP_REDUCE_MIN: word(i, 0) = std::min(word(i, 0), a[i]); break;
      case RANVIER_OP_REDUCE_MAX: word(i, 0) = std::max(word(i, 0), a[i]); break;
      default: out[i] = std::exchange(word(i, due), 0);
    }
  }
}

void Interpreter::access_field(const core::Instruction& instruction, const Invocation& call,
                               const Block& block, int32_t* out) const {
  const core::Field field = image_.fields[call.connection->fields.first + instruction.imm];
  uint64_t* words = synmem_ + call.connection->first_word;
  const int32_t* stored = value(instruction.a);
  for (uint32_t i = 0; i < block.count; ++i) {
    if (instruction.op == RANVIER_OP_LOAD_FIELD) {
      out[i] = core::read_field(field, words, block.slot[i]);
    } else {
      core::write_field(field, words, block.slot[i], stored[i]);
    }
  }
}

}  // namespace ranvier::reference

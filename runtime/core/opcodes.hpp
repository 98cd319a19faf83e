// The table of opcodes as data, and the result of each opcode that depends on its operands alone.
#pragma once

#include <ranvier/abi/plugin.h>

#include <array>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/floats.hpp"

namespace ranvier::core {

using Instruction = ranvier_instruction;

constexpr int max_product_shift = 62;

enum class OpcodeClass : std::uint8_t {
  constant,
  load,
  store,
  take,
  emit,
  arithmetic,  // a function of its operands and its immediate
  wrapping,    // arithmetic whose exact result may not fit, so that CHECK_EXACT applies to it
  real,        // arithmetic from floats to a float
  from_real,   // arithmetic from floats to an integer
  to_real,     // arithmetic from an integer to a float
  index,       // the lane's number
  time,        // the same in every lane
  random,
  collective,
  check,
  assumption,
  annotation,
};

enum class Immediate : std::uint8_t { unused, value, variable, field, shift, modulus, draw, block, check };

// Sets of hooks, with one bit for each ranvier_hook.
namespace hooks {
constexpr unsigned nowhere = 0;
constexpr unsigned all = ~0U;
constexpr unsigned with_source =
    1U << RANVIER_SOURCE_PASS | 1U << RANVIER_WEIGHT | 1U << RANVIER_SYNAPSE_PASS;
constexpr unsigned with_target =
    ~(1U << RANVIER_SOURCE_PASS | 1U << RANVIER_VIEW | 1U << RANVIER_KERNEL_PASS);
constexpr unsigned of_synapse_pass = 1U << RANVIER_SYNAPSE_PASS;
// Weights, finish hooks and views are pure functions, which an engine may evaluate early or not at all.
constexpr unsigned with_time = ~(1U << RANVIER_WEIGHT | 1U << RANVIER_FINISH | 1U << RANVIER_VIEW);
}  // namespace hooks

struct Opcode {
  unsigned hooks;
  std::uint8_t operands;
  OpcodeClass kind;
  Immediate immediate;
  std::uint8_t cost;
};

// By number. The texts are in tables of their own, which the firmware does not link.
inline constexpr std::array opcodes{
#define RANVIER_OPCODE(name, number, operands, kind, immediate, allowed, cost, function) \
  Opcode{hooks::allowed, operands, OpcodeClass::kind, Immediate::immediate, cost},
#include <ranvier/abi/opcodes.def>
#undef RANVIER_OPCODE
};
static_assert(opcodes.size() == RANVIER_OPCODE_COUNT, "the table has a row for every number");

inline constexpr std::array opcode_names{
#define RANVIER_OPCODE(name, ...) #name,
#include <ranvier/abi/opcodes.def>
#undef RANVIER_OPCODE
};

// What generated code calls.
inline constexpr std::array opcode_functions{
#define RANVIER_OPCODE(name, number, operands, kind, immediate, allowed, cost, function) function,
#include <ranvier/abi/opcodes.def>
#undef RANVIER_OPCODE
};

constexpr bool is_opcode(int op) { return op >= 0 && op < RANVIER_OPCODE_COUNT; }
constexpr bool has_class(int op, OpcodeClass kind) { return is_opcode(op) && opcodes[op].kind == kind; }
constexpr bool has_immediate(int op, Immediate kind) {
  return is_opcode(op) && opcodes[op].immediate == kind;
}
constexpr int operand_count(int op) { return is_opcode(op) ? opcodes[op].operands : 0; }

// An image of version 1 has only the opcodes below this number.
constexpr int opcodes_of_version_1 = 37;

constexpr bool can_wrap(int op) { return has_class(op, OpcodeClass::wrapping); }
constexpr bool takes_floats(int op) {
  return has_class(op, OpcodeClass::real) || has_class(op, OpcodeClass::from_real);
}
constexpr bool gives_float(int op) {
  return has_class(op, OpcodeClass::real) || has_class(op, OpcodeClass::to_real);
}
constexpr bool is_float_operation(int op) { return takes_floats(op) || gives_float(op); }
constexpr bool is_arithmetic(int op) {
  return has_class(op, OpcodeClass::arithmetic) || can_wrap(op) || is_float_operation(op);
}
constexpr bool is_product(int op) { return op == RANVIER_OP_MULSHIFT_DOWN || op == RANVIER_OP_MULSHIFT_ZERO; }
constexpr bool is_collective(int op) { return has_class(op, OpcodeClass::collective); }
constexpr bool is_top_k(int op) { return op == RANVIER_OP_TOP_FIRST || op == RANVIER_OP_TOP_LAST; }
constexpr bool is_reduction(int op) {
  return op == RANVIER_OP_REDUCE_SUM || op == RANVIER_OP_REDUCE_MIN || op == RANVIER_OP_REDUCE_MAX;
}
constexpr bool is_check(int op) { return has_class(op, OpcodeClass::check); }
// Assertions change no value.
constexpr bool is_assertion(int op) { return is_check(op) || has_class(op, OpcodeClass::assumption); }

// Effects yield no value.
constexpr bool is_effect(int op) {
  return has_class(op, OpcodeClass::store) || has_class(op, OpcodeClass::emit) || is_assertion(op);
}

// Whether an instruction's immediate is the number of a variable. A finish hook's TAKE names none.
constexpr bool names_variable(int op, std::uint32_t hook) {
  return has_immediate(op, Immediate::variable) && !(op == RANVIER_OP_TAKE && hook == RANVIER_FINISH);
}
constexpr bool loads_variable(int op) {
  return has_class(op, OpcodeClass::load) && has_immediate(op, Immediate::variable);
}
constexpr bool stores_variable(int op) {
  return has_class(op, OpcodeClass::store) && has_immediate(op, Immediate::variable);
}

// The opcodes for which `is_arithmetic` holds, in order.
inline constexpr auto arithmetic_opcodes = [] {
  constexpr int count = [] {
    int found = 0;
    for (int op = 0; op < RANVIER_OPCODE_COUNT; ++op) found += is_arithmetic(op) ? 1 : 0;
    return found;
  }();
  std::array<int, count> all{};
  for (int op = 0, next = 0; next < count; ++op) {
    if (is_arithmetic(op)) all[next++] = op;
  }
  return all;
}();

// Whether the result of an opcode that can wrap differs from the exact one.
constexpr bool wrapped(int op, int a, int b, int result) {
  switch (op) {
    case RANVIER_OP_ADD: return ((a ^ result) & (b ^ result)) < 0;
    case RANVIER_OP_SUB: return ((a ^ result) & (a ^ b)) < 0;
    case RANVIER_OP_MUL: return static_cast<I64>(a) * b != result;
    case RANVIER_OP_SHL: return sar(result, b) != a;
    default: __builtin_trap();
  }
}

// The interpreter's arithmetic, which defines it for every engine.
constexpr int compute(int op, int a, int b, int c, int imm) {
  switch (op) {
    case RANVIER_OP_ADD: return add(a, b);
    case RANVIER_OP_SUB: return sub(a, b);
    case RANVIER_OP_MUL: return mul(a, b);
    case RANVIER_OP_DIV: return divide(a, b);
    case RANVIER_OP_MULSHIFT_DOWN: return saturate(product_down(a, b, imm));
    case RANVIER_OP_MULSHIFT_ZERO: return saturate(product_toward_zero(a, b, imm));
    case RANVIER_OP_MIN: return min(a, b);
    case RANVIER_OP_MAX: return max(a, b);
    case RANVIER_OP_AND: return a & b;
    case RANVIER_OP_OR: return a | b;
    case RANVIER_OP_XOR: return a ^ b;
    case RANVIER_OP_EQ: return a == b ? 1 : 0;
    case RANVIER_OP_LT: return a < b ? 1 : 0;
    case RANVIER_OP_SHL: return shl(a, b);
    case RANVIER_OP_SHR: return shr(a, b);
    case RANVIER_OP_SAR: return sar(a, b);
    case RANVIER_OP_SELECT: return a != 0 ? b : c;
    case RANVIER_OP_FADD: return float_bits(as_float(a) + as_float(b));
    case RANVIER_OP_FSUB: return float_bits(as_float(a) - as_float(b));
    case RANVIER_OP_FMUL: return float_bits(as_float(a) * as_float(b));
    case RANVIER_OP_FDIV: return float_bits(as_float(a) / as_float(b));
    case RANVIER_OP_FSQRT: return float_sqrt(a);
    case RANVIER_OP_FMIN: return is_nan(a) || is_nan(b) ? canonical_nan : as_float(b) < as_float(a) ? b : a;
    case RANVIER_OP_FMAX: return is_nan(a) || is_nan(b) ? canonical_nan : as_float(a) < as_float(b) ? b : a;
    case RANVIER_OP_FEQ: return as_float(a) == as_float(b) ? 1 : 0;
    case RANVIER_OP_FLT: return as_float(a) < as_float(b) ? 1 : 0;
    case RANVIER_OP_FLE: return as_float(a) <= as_float(b) ? 1 : 0;
    case RANVIER_OP_FTOI: return float_to_int(a);
    case RANVIER_OP_ITOF: return float_bits(static_cast<float>(a));
    default: __builtin_trap();
  }
}

// A trap is no constant, so an opcode that lacks a case above does not build.
static_assert([] {
  int calls = 0;
  for (const int op : arithmetic_opcodes) {
    const int result = compute(op, 1, 1, 1, 1);
    if (can_wrap(op)) wrapped(op, 1, 1, result);
    ++calls;
  }
  return calls != 0;
}());

}  // namespace ranvier::core

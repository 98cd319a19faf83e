// The shape of each opcode, and the value of those that depend on their operands alone.
#pragma once

#include <ranvier/abi/microcode.h>

#include "core/arithmetic.hpp"

namespace ranvier::core {

using Instruction = ranvier_instruction;

constexpr int max_product_shift = 62;

constexpr bool is_arithmetic(int op) { return op >= RANVIER_OP_ADD && op <= RANVIER_OP_SELECT; }
constexpr bool is_collective(int op) { return op >= RANVIER_OP_BLOCK_SUM && op <= RANVIER_OP_TOP_LAST; }
constexpr bool is_top_k(int op) { return op == RANVIER_OP_TOP_FIRST || op == RANVIER_OP_TOP_LAST; }
constexpr bool is_product(int op) { return op == RANVIER_OP_MULSHIFT_DOWN || op == RANVIER_OP_MULSHIFT_ZERO; }

// Stores and emit yield no value.
constexpr bool is_effect(int op) {
  return op == RANVIER_OP_STORE || op == RANVIER_OP_STOREX || op == RANVIER_OP_STORE_FIELD ||
         op == RANVIER_OP_EMIT;
}

constexpr int operand_count(int op) {
  if (op == RANVIER_OP_SELECT || is_top_k(op)) return 3;
  if (is_arithmetic(op) || op == RANVIER_OP_STOREX) return 2;
  return is_effect(op) || is_collective(op) || op == RANVIER_OP_LOADX ? 1 : 0;
}

constexpr int compute(int op, int a, int b, int c, int imm) {
  switch (op) {
    case RANVIER_OP_ADD: return add(a, b);
    case RANVIER_OP_SUB: return sub(a, b);
    case RANVIER_OP_MUL: return mul(a, b);
    case RANVIER_OP_DIV: return divide(a, b);
    case RANVIER_OP_MULSHIFT_DOWN: return saturate(product_down(a, b, imm));
    case RANVIER_OP_MULSHIFT_ZERO: return saturate(product_toward_zero(a, b, imm));
    case RANVIER_OP_MIN: return lesser(a, b);
    case RANVIER_OP_MAX: return greater(a, b);
    case RANVIER_OP_AND: return a & b;
    case RANVIER_OP_OR: return a | b;
    case RANVIER_OP_XOR: return a ^ b;
    case RANVIER_OP_EQ: return a == b ? 1 : 0;
    case RANVIER_OP_LT: return a < b ? 1 : 0;
    case RANVIER_OP_SHL: return shl(a, b);
    case RANVIER_OP_SHR: return shr(a, b);
    case RANVIER_OP_SAR: return sar(a, b);
    default: return a != 0 ? b : c;
  }
}

}  // namespace ranvier::core

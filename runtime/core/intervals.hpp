// Interval arithmetic on microcode, which proves that instructions cannot overflow.
#pragma once

#include <algorithm>
#include <bit>
#include <climits>
#include <span>

#include "core/format.hpp"
#include "core/opcodes.hpp"

namespace ranvier::core {

// Inclusive. By default, all that a lane can hold.
struct Interval {
  I64 min = INT_MIN;
  I64 max = INT_MAX;

  [[nodiscard]] constexpr bool holds(Interval other) const { return min <= other.min && other.max <= max; }
  [[nodiscard]] constexpr bool fits() const { return Interval{}.holds(*this); }
  [[nodiscard]] constexpr I64 magnitude() const { return std::max(-min, max); }
  [[nodiscard]] constexpr Interval clamped(Interval to = {INT_MIN, INT_MAX}) const {
    return {std::clamp(min, to.min, to.max), std::clamp(max, to.min, to.max)};
  }
  // What a lane holds once the values have wrapped.
  [[nodiscard]] constexpr Interval wrapped() const { return fits() ? *this : Interval{}; }
};

constexpr Interval hull(Interval a, Interval b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

// For a function that is monotonic in each operand.
template <class Function>
constexpr Interval over_corners(Interval a, Interval b, Function function) {
  const auto [least, greatest] = std::minmax(
      {function(a.min, b.min), function(a.min, b.max), function(a.max, b.min), function(a.max, b.max)});
  return {least, greatest};
}

// All that a field's bits can hold, which a pass may store although the field's range is narrower.
constexpr Interval bits_of(const Field& field) {
  if (field.width == 0) return {field.min, field.min};
  const I64 span = I64{1} << (field.width + field.shift);
  return (field.is_signed != 0 ? Interval{-span / 2, span / 2 - 1} : Interval{0, span - 1}).wrapped();
}

// Of an instruction without operands that reads neither a variable nor a field.
constexpr Interval leaf_interval(const Instruction& instruction) {
  switch (instruction.op) {
    case RANVIER_OP_CONST: return {instruction.imm, instruction.imm};
    case RANVIER_OP_CLOCK: return {0, std::max(instruction.imm, 1) - 1};
    case RANVIER_OP_SOURCE:
    case RANVIER_OP_TARGET: return {0, max_group_size};
    case RANVIER_OP_ITER: return {0, INT_MAX};
    default: return {};
  }
}

constexpr Interval shifted_interval(int op, Interval a, Interval count) {
  constexpr Interval counts{0, 31};
  if (op == RANVIER_OP_SHL) {
    if (!counts.holds(count)) count = {0, 32};
    return over_corners(a, count,
                        [](I64 x, I64 n) { return x * (n == 32 ? (I64{1} << n) - 1 : I64{1} << n); });
  }
  if (!counts.holds(count)) count = {std::clamp<I64>(count.min, 0, 32), 32};
  if (op == RANVIER_OP_SHR && a.min < 0)
    return count.min == 0 ? Interval{} : Interval{0, I64{UINT_MAX} >> count.min};
  return over_corners(a, count, [](I64 x, I64 n) { return x >> n; });
}

constexpr Interval bitwise_interval(int op, Interval a, Interval b) {
  if (op == RANVIER_OP_AND && (a.min >= 0 || b.min >= 0))
    return {0, std::min(a.min >= 0 ? a.max : INT_MAX, b.min >= 0 ? b.max : INT_MAX)};
  if (a.min < 0 || b.min < 0) return {};
  return {0, (I64{1} << std::bit_width(static_cast<U64>(a.max | b.max))) - 1};
}

// The exact results of an arithmetic instruction, before they wrap or saturate.
constexpr Interval exact_interval(int op, Interval a, Interval b, Interval c, int imm) {
  switch (op) {
    case RANVIER_OP_ADD: return {a.min + b.min, a.max + b.max};
    case RANVIER_OP_SUB: return {a.min - b.max, a.max - b.min};
    case RANVIER_OP_MUL: return over_corners(a, b, [](I64 x, I64 y) { return x * y; });
    case RANVIER_OP_DIV:
      if (b.min > 0) return over_corners(a, b, [](I64 x, I64 y) { return x / y; });
      return b.min == 0 ? hull(a, {0, 0}) : Interval{-a.magnitude(), a.magnitude()};
    case RANVIER_OP_MULSHIFT_DOWN: return over_corners(a, b, [&](I64 x, I64 y) { return x * y >> imm; });
    case RANVIER_OP_MULSHIFT_ZERO:
      return over_corners(a, b, [&](I64 x, I64 y) { return x * y / (I64{1} << imm); });
    case RANVIER_OP_MIN: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case RANVIER_OP_MAX: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case RANVIER_OP_AND:
    case RANVIER_OP_OR:
    case RANVIER_OP_XOR: return bitwise_interval(op, a, b);
    case RANVIER_OP_EQ:
    case RANVIER_OP_FEQ:
    case RANVIER_OP_FLT:
    case RANVIER_OP_FLE:
    case RANVIER_OP_LT: return {0, 1};
    case RANVIER_OP_SELECT: return hull(b, c);
    case RANVIER_OP_SHL:
    case RANVIER_OP_SHR:
    case RANVIER_OP_SAR: return shifted_interval(op, a, b);
    // An opcode with no rule here may give any value, and if it can wrap it is checked.
    default: return can_wrap(op) ? Interval{I64{INT_MIN} - 1, I64{INT_MAX} + 1} : Interval{};
  }
}

// What is known of one instruction's value.
struct Known {
  Interval values;
  bool may_have_wrapped = false;
};

// The same for instruction i of a program, given what is known of those before it. It sees that x less a
// share of x, with or without dither, lies between 0 and x: the form of every decay.
constexpr Interval exact_interval(std::span<const Instruction> code, std::span<const Known> known,
                                  uint32_t i) {
  const auto [op, a, b, c, imm] = code[i];
  const Interval plain = exact_interval(op == RANVIER_OP_DITHER ? int{RANVIER_OP_ADD} : op, known[a].values,
                                        known[b].values, known[c].values, imm);
  if (op != RANVIER_OP_SUB) return plain;
  const Instruction& loss = code[b];
  const Interval factor = known[loss.b].values;
  const bool is_share =
      loss.op == RANVIER_OP_SAR || (is_product(loss.op) && Interval{0, I64{1} << loss.imm}.holds(factor));
  if (!is_share) return plain;
  const Instruction& whole = code[loss.a];
  const bool is_dithered = (whole.op == RANVIER_OP_ADD || whole.op == RANVIER_OP_DITHER) && whole.a == a &&
                           !known[loss.a].may_have_wrapped && known[whole.b].values.min >= 0;
  if (loss.a != a && !is_dithered) return plain;
  const Interval dither = loss.a == a ? Interval{0, 0} : known[whole.b].values;
  const Interval kept = hull(known[a].values, {0, 0});
  return {kept.min - exact_interval(loss.op, dither, factor, {}, loss.imm).max, kept.max};
}

}  // namespace ranvier::core

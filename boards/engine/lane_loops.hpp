// A loop over a block's lanes for each arithmetic opcode.
#pragma once

#include <array>
#include <utility>

#include "core/opcodes.hpp"

namespace ranvier::board {

// A loop takes at least one lane. It may go on to the next multiple of 4, for which registers have room.
using LaneLoop = void (*)(std::int32_t* out, const std::int32_t* a, const std::int32_t* b,
                          const std::int32_t* c, std::uint32_t count, std::int32_t imm);

template <int Op>
void plain_loop(std::int32_t* out, const std::int32_t* a, const std::int32_t* b, const std::int32_t* c,
                std::uint32_t count, std::int32_t imm) {
  // Only the cheapest opcodes spend enough of their time on the loop to be worth four copies.
  constexpr int unrolled =
      core::opcodes[Op].cost == 1 && !core::is_product(Op) && !core::is_float_operation(Op) ? 4 : 1;
  const std::int32_t* const end = out + count;
  do {
#pragma GCC unroll 4
    for (int i = 0; i < unrolled; ++i) out[i] = core::compute(Op, a[i], b[i], c[i], imm);
    out += unrolled, a += unrolled, b += unrolled, c += unrolled;
  } while (out < end);
}

// Shifts a product in halves, since a 32-bit processor shifts 64 bits by an unknown count slowly.
template <int Op>
void product_loop(std::int32_t* out, const std::int32_t* a, const std::int32_t* b, const std::int32_t* c,
                  std::uint32_t count, std::int32_t shift) {
  if (shift == 0) return plain_loop<Op>(out, a, b, c, count, 0);
  const std::int32_t* const end = out + count;
  const core::I64 bias = Op == RANVIER_OP_MULSHIFT_ZERO ? (core::I64{1} << shift) - 1 : 0;
  const auto next_product = [&] {
    const core::I64 product = core::I64{*a++} * *b++;
    return product + (bias & product >> 63);
  };
  if (shift >= 32) {
    while (out != end) *out++ = static_cast<std::int32_t>(next_product() >> 32) >> (shift - 32);
    return;
  }
  while (out != end) {
    const core::I64 product = next_product();
    const auto high = static_cast<std::int32_t>(product >> 32);
    const auto low = static_cast<std::int32_t>(static_cast<std::uint32_t>(product) >> shift |
                                               static_cast<std::uint32_t>(high) << (32 - shift));
    *out++ = high >> shift == low >> 31 ? low : INT32_MAX ^ high >> 31;
  }
}

template <int Op>
constexpr LaneLoop lane_loop() {
  if constexpr (core::is_product(Op)) {
    return &product_loop<Op>;
  } else if constexpr (core::is_arithmetic(Op)) {
    return &plain_loop<Op>;
  }
  return nullptr;
}

// By opcode; null for those that are not arithmetic.
inline constexpr auto lane_loops = []<int... Op>(std::integer_sequence<int, Op...>) {
  return std::array{lane_loop<Op>()...};
}(std::make_integer_sequence<int, RANVIER_OPCODE_COUNT>{});

// Copies exactly `count` lanes.
inline void copy_lanes(std::int32_t* to, const std::int32_t* from, std::uint32_t count) {
  for (const std::int32_t* const end = from + count / 4 * 4; from != end; from += 4, to += 4) {
    const std::array four{from[0], from[1], from[2], from[3]};
    to[0] = four[0], to[1] = four[1], to[2] = four[2], to[3] = four[3];
  }
  for (std::uint32_t i = 0; i < count % 4; ++i) to[i] = from[i];
}

inline void fill_lanes(std::int32_t* to, std::int32_t value, std::uint32_t count) {
  for (const std::int32_t* const end = to + count / 4 * 4; to != end; to += 4)
    to[0] = to[1] = to[2] = to[3] = value;
  for (std::uint32_t i = 0; i < count % 4; ++i) to[i] = value;
}

}  // namespace ranvier::board

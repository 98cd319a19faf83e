// What the opcodes compute. Generated code embeds this file, so it includes nothing.
#pragma once

namespace ranvier::core {

using U64 = unsigned long long;
using I64 = long long;
static_assert(sizeof(int) == 4 && sizeof(U64) == 8);

constexpr int add(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) + b); }
constexpr int sub(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) - b); }
constexpr int mul(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) * b); }
constexpr int min(int a, int b) { return a < b ? a : b; }
constexpr int max(int a, int b) { return a < b ? b : a; }

constexpr int divide(int a, int b) {
  if (b == 0) return 0;
  return b == -1 ? sub(0, a) : a / b;
}

constexpr int shl(int a, int count) {
  return static_cast<unsigned>(count) < 32 ? static_cast<int>(static_cast<unsigned>(a) << count) : 0;
}
constexpr int shr(int a, int count) {
  return static_cast<unsigned>(count) < 32 ? static_cast<int>(static_cast<unsigned>(a) >> count) : 0;
}
constexpr int sar(int a, int count) { return a >> (static_cast<unsigned>(count) < 32 ? count : 31); }

constexpr int saturate(I64 wide) {
  constexpr I64 top = 0x7fffffff;
  const I64 capped = wide > top ? top : wide;
  return static_cast<int>(capped < -top - 1 ? -top - 1 : capped);
}

constexpr I64 product_down(int a, int b, int shift) { return (static_cast<I64>(a) * b) >> shift; }

constexpr I64 product_toward_zero(int a, int b, int shift) {
  const I64 product = static_cast<I64>(a) * b;
  return (product + (product < 0 ? (I64{1} << shift) - 1 : 0)) >> shift;
}

// How many times 2^32 is lost when a term is added to a 32-bit sum.
constexpr int carry_of(int sum, I64 term) {
  return static_cast<int>((static_cast<U64>(term) + static_cast<U64>(I64{sum}) + 0x80000000ULL) >> 32);
}

// Keeps the low `width` bits, 1 to 32, and extends them again.
constexpr int wrap_bits(int value, int width, bool is_signed) {
  const int raised = shl(value, 32 - width);
  return is_signed ? sar(raised, 32 - width) : shr(raised, 32 - width);
}

constexpr int clamp_element(int element, int width) { return min(max(element, 0), width - 1); }

// How many rows an input emits in steps 1..steps.
constexpr U64 rows_due(unsigned every, U64 steps) { return (steps + every - 1) / every; }

// Orders the lanes of a top-k: larger is better, no two are equal, and 0 is left for masked lanes.
constexpr U64 rank_key(int key, int lane, bool ties_to_last) {
  const auto order = static_cast<unsigned>(ties_to_last ? lane + 1 : 0x7fffffff - lane);
  return U64{static_cast<unsigned>(key) ^ 0x80000000U} << 32 | order;
}

}  // namespace ranvier::core

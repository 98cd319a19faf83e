// What printed programs call, for one lane. wide.hpp has the same names for a vector of lanes.
#pragma once

#include "core/philox.hpp"
#include "device/launch.hpp"

namespace ranvier::device {

using core::add, core::sub, core::mul, core::divide, core::shl;
constexpr int lesser(int a, int b) { return core::min(a, b); }
constexpr int greater(int a, int b) { return core::max(a, b); }
using core::shr, core::sar, core::random_bits;

constexpr int bit_and(int a, int b) { return a & b; }
constexpr int bit_or(int a, int b) { return a | b; }
constexpr int bit_xor(int a, int b) { return a ^ b; }
constexpr int flip(int a) { return a ^ 1; }
constexpr int equal(int a, int b) { return a == b ? 1 : 0; }
constexpr int below(int a, int b) { return a < b ? 1 : 0; }
constexpr int is_zero(int a) { return equal(a, 0); }
constexpr int choose(int condition, int a, int b) { return condition != 0 ? a : b; }
constexpr bool any(int condition) { return condition != 0; }
constexpr int sum_wrapped(int a, int b, int sum) { return below((a ^ sum) & (b ^ sum), 0); }
constexpr int first_where(int lane, int condition) { return condition != 0 ? lane : 0x7fffffff; }

template <int Shift, bool TowardZero, bool Saturates>
constexpr int product(int a, int b) {
  const I64 whole = TowardZero ? core::product_toward_zero(a, b, Shift) : core::product_down(a, b, Shift);
  return Saturates ? core::saturate(whole) : static_cast<int>(whole);
}

// The first argument of these says only how many lanes there are.
template <class Code>
int load(int /*lanes*/, const Code* at) {
  return static_cast<int>(*at);
}

template <class Code>
void store(int /*lanes*/, Code* at, int value) {
  *at = static_cast<Code>(value);
}

// `spread` is 1 if each lane has elements of its own, and 0 if all read the same.
inline int gather(int /*lanes*/, const int* at, int element, I64 pitch, int /*spread*/) {
  return at[element * pitch];
}

inline void scatter(int /*lanes*/, int* at, int element, I64 pitch, int value) {
  at[element * pitch] = value;
}

}  // namespace ranvier::device

// The functions that printed microcode calls, for one lane. wide.hpp has the same names for a SIMD vector.
#pragma once

#include "core/philox.hpp"
#include "device/launch.hpp"

namespace ranvier::device {

using core::add, core::sub, core::mul, core::divide, core::shl, core::shr, core::sar, core::random_bits;

constexpr int bit_and(int a, int b) { return a & b; }
constexpr int bit_or(int a, int b) { return a | b; }
constexpr int bit_xor(int a, int b) { return a ^ b; }
constexpr int flip(int a) { return a ^ 1; }
constexpr int eq(int a, int b) { return a == b ? 1 : 0; }
constexpr int lt(int a, int b) { return a < b ? 1 : 0; }
constexpr int is_zero(int a) { return eq(a, 0); }
constexpr int select(int condition, int a, int b) { return condition != 0 ? a : b; }
constexpr bool any(int condition) { return condition != 0; }
constexpr int add_wrapped(int a, int b, int sum) { return lt((a ^ sum) & (b ^ sum), 0); }
constexpr int first_where(int lane, int condition) { return condition != 0 ? lane : 0x7fffffff; }

template <int Shift, bool TowardZero, bool Saturates>
constexpr int product(int a, int b) {
  const I64 whole = TowardZero ? core::product_toward_zero(a, b, Shift) : core::product_down(a, b, Shift);
  return Saturates ? core::saturate(whole) : static_cast<int>(whole);
}

// As product<Shift, true, false>, for a factor between 0 and 2^Shift.
template <int Shift>
constexpr int fraction_of(int a, int factor) {
  const auto size = static_cast<int>(U64{static_cast<unsigned>(a < 0 ? sub(0, a) : a)} *
                                         (static_cast<unsigned>(factor) << (32 - Shift)) >>
                                     32);
  return a < 0 ? sub(0, size) : size;
}

#ifdef __CUDACC__
inline float as_float(int bits) { return __int_as_float(bits); }
inline int as_bits(float value) { return __float_as_int(value); }
inline int float_sqrt(int a) { return as_bits(__fsqrt_rn(as_float(a))); }
#else
inline float as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline int as_bits(float value) { return __builtin_bit_cast(int, value); }
inline int float_sqrt(int a) { return as_bits(__builtin_sqrtf(as_float(a))); }
#endif

// The float functions may give any NaN. The printer adds `canonical` wherever its bits could be seen.
inline int float_eq(int a, int b) { return as_float(a) == as_float(b) ? 1 : 0; }
inline int float_lt(int a, int b) { return as_float(a) < as_float(b) ? 1 : 0; }
inline int float_le(int a, int b) { return as_float(a) <= as_float(b) ? 1 : 0; }
inline int canonical(int a) { return select(float_eq(a, a), a, 0x7fc00000); }
inline int float_add(int a, int b) { return as_bits(as_float(a) + as_float(b)); }
inline int float_sub(int a, int b) { return as_bits(as_float(a) - as_float(b)); }
inline int float_mul(int a, int b) { return as_bits(as_float(a) * as_float(b)); }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900 && defined(RANVIER_SMALL_TILES)
// CUDA's own division has a branch, which keeps a warp's independent work from overlapping. This has none,
// and is faster where doubles are fast and a block has few warps at work. A quotient of floats that is no
// exact tie lies at least 2^-49 of itself from one, so a double rounds it correctly. The last correction
// makes a tie exact.
inline int float_divide(int a, int b) {
  const double x = as_float(a), y = as_float(b);
  double rough;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(y));
  const double error = __fma_rn(-y, rough, 1),
               inverse = __fma_rn(rough, __fma_rn(error, error, error), rough);
  const double first = x * inverse, quotient = __fma_rn(__fma_rn(-y, first, x), inverse, first);
  // With an operand of 0 or infinity, the rough inverse is enough.
  return as_bits(__double2float_rn(fabs(quotient) > 0 ? quotient : x * rough));
}
#else
inline int float_divide(int a, int b) { return as_bits(as_float(a) / as_float(b)); }
#endif
inline int float_min(int a, int b) { return select(float_lt(b, a) | flip(float_eq(b, b)), b, a); }
inline int float_max(int a, int b) { return select(float_lt(a, b) | flip(float_eq(b, b)), b, a); }
inline int int_to_float(int a) { return as_bits(static_cast<float>(a)); }
inline int float_to_int(int a) {
  if (as_float(a & 0x7fffffff) < 2147483648.0F) return static_cast<int>(as_float(a));
  return select(float_eq(a, a), a >> 31 ^ 0x7fffffff, 0);
}

// The first argument of the functions below only picks the overload: an int for one lane, or a vector.
constexpr int lane_numbers(int /*lanes*/, int first) { return first; }
constexpr int splat(int /*lanes*/, int value) { return value; }
constexpr I64 exact_product(int /*lanes*/, int a, int b) { return static_cast<I64>(a) * b; }

template <class Code, class Index>
int load(int /*lanes*/, const Code* array, Index index) {
  return static_cast<int>(array[index]);
}

template <class Code, class Index>
void store(int /*lanes*/, Code* array, Index index, int value) {
  array[index] = static_cast<Code>(value);
}

inline int load_element(int /*lanes*/, const int* array, int index, int element, I64 stride) {
  return array[element * stride + index];
}

inline void store_element(int /*lanes*/, int* array, int index, int element, I64 stride, int value) {
  array[element * stride + index] = value;
}

}  // namespace ranvier::device

// What kernels may use of the standard library, which NVRTC does not have.
#pragma once

#define INT32_MAX 0x7fffffff
#define INT32_MIN (-INT32_MAX - 1)
#define INFINITY __int_as_float(0x7f800000)
#define HUGE_VAL static_cast<double>(INFINITY)

namespace std {

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
using ptrdiff_t = long;
using size_t = unsigned long;

using ::abs, ::ceil, ::copysign, ::floor, ::fmod, ::isfinite, ::isinf, ::isnan, ::rint, ::round, ::trunc;
using ::acos, ::asin, ::atan, ::atan2, ::cos, ::erf, ::exp, ::exp2, ::expm1, ::hypot, ::log, ::log1p, ::log2,
    ::pow, ::sin, ::sqrt, ::tan, ::tanh;

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
constexpr T clamp(T value, T low, T high) {
  return value < low ? low : high < value ? high : value;
}
template <class T, class U>
constexpr T exchange(T& place, U value) {
  const T old = place;
  place = value;
  return old;
}
template <class T>
constexpr void swap(T& a, T& b) {
  a = exchange(b, a);
}

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
inline int popcount(uint64_t bits) { return __popcll(bits); }
template <class T>
int countr_zero(T bits) {
  return bits == 0 ? 8 * sizeof bits : __ffsll(bits) - 1;
}

}  // namespace std

// What the SIMD loops need beside the functions of generated code.
#pragma once

#include <utility>

#include "device/wide.hpp"
#include "targets/interpreter/vector/operation.hpp"

#define RANVIER_INLINED __attribute__((always_inline))

namespace ranvier::kernels::simd {

using namespace device;

// Calls body(k) for each constant k below the count, so that arrays of vectors stay in registers.
template <int Count, class Body>
RANVIER_LANEWISE void unrolled(Body body) {
  [&]<int... K>(std::integer_sequence<int, K...>)
      RANVIER_INLINED { (body(K), ...); }(std::make_integer_sequence<int, Count>());
}

template <class Code>
RANVIER_LANEWISE Wide read(const Code* at) {
  return load(Wide{}, at, 0);
}

template <class Code>
RANVIER_LANEWISE void write(Code* at, Wide values) {
  store(Wide{}, at, 0, values);
}

RANVIER_LANEWISE Truth first_lanes(int count) { return lt(lane_numbers(Wide{}, 0), count); }

// The other lanes keep their values.
template <class Code>
RANVIER_LANEWISE void write_first(Code* at, int count, Wide values) {
  write(at, select(first_lanes(count), values, read(at)));
}

RANVIER_LANEWISE Wide numbers_of(const LaneAxis& axis, int lane) {
  if (axis.list != nullptr) return read(reinterpret_cast<const int*>(axis.list) + lane);
  return add(static_cast<int>(axis[lane]), mul(lane_numbers(Wide{}, 0), static_cast<int>(axis.stride)));
}

// What sums lose, in units of 2^32, where adding terms has wrapped them.
RANVIER_LANEWISE Wide carries_where(Truth has_wrapped, Wide terms) {
  return select(has_wrapped, bit_or(sar(terms, 31), 1), 0);
}

// Appends first + i to a list for each bit i that is set. It writes past the end, so that a few take no
// branch.
RANVIER_LANEWISE std::uint32_t* list_bits(U64 bits, std::uint32_t first, std::uint32_t* list) {
  constexpr int at_once = 8;
  std::uint32_t* const end = list + __builtin_popcountll(bits);
  for (; list < end; list += at_once) {
    unrolled<at_once>([&](int k) RANVIER_INLINED {
      list[k] = first + __builtin_ctzll(bits | U64{1} << 63);
      bits &= bits - 1;
    });
  }
  return end;
}

RANVIER_LANEWISE U64 first_bits(int count) { return count >= 64 ? ~U64{0} : (U64{1} << max(count, 0)) - 1; }

// A product's halves, with what makes a shift round toward zero if `bias` is not 0.
RANVIER_LANEWISE WideExact biased_product(Wide a, Wide b, I64 bias) {
  const auto [even, odd] = exact_product(Wide{}, a, b);
  return {even < 0 ? even + bias : even, odd < 0 ? odd + bias : odd};
}

// Bits shift..shift+31 of each lane, for a shift of up to 32.
RANVIER_LANEWISE Wide bits_from(WideExact whole, int shift) {
  const LongWords count = LongWords{} + static_cast<U64>(shift);
  return interleave<0>(reinterpret_cast<Longs>(reinterpret_cast<LongWords>(whole.even) >> count),
                       reinterpret_cast<Longs>(reinterpret_cast<LongWords>(whole.odd) >> count));
}

}  // namespace ranvier::kernels::simd

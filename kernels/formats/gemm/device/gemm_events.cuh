// A large matrix times one step's spikes, on a GPU. Tensor cores would wait for all its weights to load, so
// each thread adds only the rows of the sources that fired.
#pragma once

#include "device/cuda.cuh"

namespace ranvier::device {

// The sum of the products of four bytes, and `sum`.
template <bool IsSigned>
__forceinline__ int add_byte_products(int codes, int factors, int sum) {
  if constexpr (IsSigned) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(codes), "r"(factors));
  } else {
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(codes), "r"(factors));
  }
  return sum;
}

// A bit for each of `Span` bytes of 0 or 1, of which those before `count` exist.
template <int Span>
__forceinline__ U64 fired_bits(const unsigned char* bytes, int count) {
  unsigned halves[2] = {};
#pragma unroll
  for (int first = Span - 16; first >= 0; first -= 16) {
    const int4 own = first < count ? *reinterpret_cast<const int4*>(bytes + first) : int4{};
    unsigned& bits = halves[first / 32];
    bits =
        add_byte_products<false>(own.w, 0x80402010, add_byte_products<false>(own.z, 0x08040201, bits << 8));
    bits =
        add_byte_products<false>(own.y, 0x80402010, add_byte_products<false>(own.x, 0x08040201, bits << 8));
  }
  return U64{halves[1]} << 32 | halves[0];
}

// A warp adds the rows of the sources that fired, of a multiple of 16 that is at most `Sources`. A row has 32
// bytes, of which `Channels` count. Each thread gets the total of the channel that has its number.
template <int Sources, int Channels, bool IsSigned>
__forceinline__ int add_fired_rows(const unsigned char* spikes, const unsigned char* rows, int count,
                                   int lane) {
  constexpr int span = Sources >= 32 * 64 ? 64 : (Sources + 511) / 512 * 16;
  constexpr int vectors = (Channels + 15) / 16;
  constexpr int in_flight = (block_threads > 512 ? 4 : 8) / vectors;
  int totals[Channels] = {};
#pragma unroll 1
  for (int first = lane * span; first < count; first += 32 * span) {
    const int4* const own = reinterpret_cast<const int4*>(rows) + 2 * first;
#pragma unroll 1
    for (U64 fired = fired_bits<span>(spikes + first, count - first); fired != 0;) {
      int4 codes[in_flight][vectors];
#pragma unroll
      for (int k = 0; k < in_flight; ++k, fired &= fired - 1) {
#pragma unroll
        for (int half = 0; half < vectors; ++half)
          codes[k][half] =
              fired != 0 ? __ldg(own + 2 * (__ffsll(static_cast<I64>(fired)) - 1) + half) : int4{};
      }
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
#pragma unroll
        for (int channel = 0; channel < Channels; ++channel) {
          const int4 row = codes[k][channel / 16];
          const int words[] = {row.x, row.y, row.z, row.w};
          totals[channel] =
              add_byte_products<IsSigned>(words[channel / 4 % 4], 1 << channel % 4 * 8, totals[channel]);
        }
      }
    }
  }
  int total = 0;
#pragma unroll
  for (int channel = 0; channel < Channels; ++channel) {
    const auto sum = static_cast<int>(Team<32>{lane}.sum(totals[channel]));
    if (channel == lane) total = sum;
  }
  return total;
}

}  // namespace ranvier::device

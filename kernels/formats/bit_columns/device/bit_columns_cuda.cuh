// Device code of bit_columns on a GPU. The targets of a tile share one span of sources, and their bits stay
// in shared memory if there is room. Every column is padded to the length of the longest.
#pragma once

#include "device/cuda.cuh"
#include "formats/bit_columns/device/padding.hpp"

namespace ranvier::device {

template <int Sources, int Span, int Sharers, int Pitch, int Lanes>
struct BitColumns {
  static constexpr int quads = (Span + 127) / 128;
  static constexpr int together = 8;  // synapses that a thread loads at once

  const unsigned short* places;
  uint4* bits;  // [quad][lane]
  uint4* spike_mask;
  int* is_fresh;

  int ordinal(Tile /*tile*/, int /*source*/, U64 /*at*/) const { return 0; }

  template <class List>
  __forceinline__ void mark_spikes(const Tile tile, const List& spikes, int first_id) const {
    all_threads().each(spikes.count, [&](int k) {
      const auto place = static_cast<unsigned>(spikes.id(k) - first_id - first_source(tile));
      if (place < Span) atomicOr(reinterpret_cast<unsigned*>(spike_mask) + place / 32, 1U << place % 32);
    });
  }

  // Takes the place of mark_spikes where the block computes the sources' spikes itself. If its copy of them
  // is exactly the span, each thread reads only its own lanes.
  __forceinline__ void mark_all_spikes(const Tile tile, int first_thread, const int* spikes) const {
    const int count = Sources % Span == 0 ? Span : min(Span, Sources - first_source(tile));
#pragma unroll 4
    for (int first = 0; first < Span; first += block_threads) {
      const int i = first + rank(first_thread);
      const unsigned word = __ballot_sync(all_lanes, i < count && spikes[first_source(tile) + i] != 0);
      if (thread() % 32 == 0 && i < count) reinterpret_cast<unsigned*>(spike_mask)[i / 32] = word;
    }
  }

  // A thread takes two lanes, to load the spike mask half as often. If there are threads to spare, several
  // share them.
  __forceinline__ void count(Tile /*tile*/, int* sums) const {
    constexpr int pairs = Lanes / 2;
    constexpr int sharers = pairs < block_threads ? block_threads / pairs : 1;
    constexpr int each = (quads + 2 * sharers - 1) / (2 * sharers) * 2;
#pragma unroll 1
    for (unsigned item = thread(); item < pairs * sharers; item += block_threads) {
      const int lane = item % pairs, first = item / pairs * each;
      int totals[2] = {};
#pragma unroll 2
      for (int done = 0; done < each; done += 2) {
#pragma unroll
        for (int j = 0; j < 2; ++j)
          totals[j] += count_ones(both(first + done, lane + j * pairs, each * sharers),
                                  both(first + done + 1, lane + j * pairs, each * sharers));
      }
      for (int j = 0; j < 2; ++j) atomicAdd(sums + lane + j * pairs, totals[j]);
    }
  }

  __forceinline__ void clear_mask() const {
    all_threads().each(quads, [&](int quad) { spike_mask[quad] = {}; });
  }

  template <class Weight, class Body>
  __forceinline__ void for_columns(auto& w, const Tile tile, const int* tile_flags, Weight weight,
                                   Body body) const {
    with_flagged(w, tile_flags, tile.count, [&](const auto& flagged) RANVIER_BODY {
#pragma unroll 1
      for (unsigned item = thread(); item < flagged.count * (Pitch / together); item += block_threads) {
        const int i = flagged.id(item / (Pitch / together)), target = tile.first + i;
        const U64 at = static_cast<U64>(target) * Pitch + item % (Pitch / together) * together;
        const uint4 packed = __ldg(reinterpret_cast<const uint4*>(places + at));
        const auto place = [&](int j) {
          return (j < 2 ? packed.x : j < 4 ? packed.y : j < 6 ? packed.z : packed.w) >> j % 2 * 16 & 0xffff;
        };
        const auto source = [&](int j) {
          return first_source(tile) + static_cast<int>(place(j) % unused_place);
        };
        int before[together];
#pragma unroll
        for (int j = 0; j < together; ++j) before[j] = weight(source(j), target, i, at + j);
#pragma unroll
        for (int j = 0; j < together; ++j) body(source(j), target, i, at + j);
        unsigned changed = 0;
#pragma unroll
        for (int j = 0; j < together; ++j) {
          if (weight(source(j), target, i, at + j) != before[j]) changed |= 1U << j;
        }
        for (; changed != 0; changed &= changed - 1) flip(i, place(__ffs(static_cast<int>(changed)) - 1));
      }
    });
  }

  template <class Weight>
  __forceinline__ void refresh(const Tile tile, Weight weight) const {
    if (is_fresh[tile.index] != 0) return;
    all_threads().each(quads * Lanes, [&](int i) { bits[i] = {}; });
    __syncthreads();
    const U64 first = static_cast<U64>(tile.first) * Pitch;
#pragma unroll 1
    for (U64 k = thread(); k < static_cast<U64>(tile.count) * Pitch; k += block_threads) {
      const auto i = static_cast<int>(k / Pitch);
      if (weight(0, tile.first + i, i, first + k) != 0) flip(i, places[first + k]);
    }
    if (thread() == 0) is_fresh[tile.index] = 1;
  }

 private:
  static int first_source(const Tile tile) { return Span >= Sources ? 0 : tile.index / Sharers * Span; }

  void flip(int lane, unsigned place) const {
    if (place != unused_place)
      atomicXor(reinterpret_cast<unsigned*>(bits + place / 128 * Lanes + lane) + place / 32 % 4,
                1U << place % 32);
  }

  uint4 both(int quad, int lane, int visited) const {
    if (visited != quads && quad >= quads) return {};
    const uint4 a = bits[quad * Lanes + lane], b = spike_mask[quad];
    return {a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w};
  }

  // A population count takes four times as long as logic, so full adders first make four words of the eight.
  static int count_ones(const uint4 a, const uint4 b) {
    const auto sum = [](unsigned x, unsigned y, unsigned z) { return x ^ y ^ z; };
    const auto carry = [](unsigned x, unsigned y, unsigned z) { return (x & y) | (z & (x | y)); };
    const unsigned low = sum(a.x, a.y, a.z), high = sum(b.x, b.y, b.z);
    const unsigned x = carry(a.x, a.y, a.z), y = carry(b.x, b.y, b.z), z = carry(low, high, a.w);
    return __popc(b.w) + __popc(sum(low, high, a.w)) + 2 * __popc(sum(x, y, z)) + 4 * __popc(carry(x, y, z));
  }
};

}  // namespace ranvier::device

// Device code of the gemm format on a GPU's tensor cores. gemm_cpu.hpp explains the names that both have.
#pragma once

#include "device/cuda.cuh"
#include "formats/gemm/device/gemm_shape.hpp"

namespace ranvier::device {

// A warp adds 16 positions by 32 bytes times 32 bytes by 8 channels. Thread 4g + t has 8 bytes of the
// positions g and g + 8 and of channel g, and the totals of those positions for the channels 2t and 2t + 1.
template <bool IsSigned>
__forceinline__ void add_products(int (&totals)[4], const int2 upper, const int2 lower, int first,
                                  int second) {
#if __CUDA_ARCH__ >= 800
#define RANVIER_MMA(type)                                                  \
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8." type                     \
      ".s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"         \
      : "+r"(totals[0]), "+r"(totals[1]), "+r"(totals[2]), "+r"(totals[3]) \
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(first), "r"(second))
#else
#define RANVIER_MMA(type)                                                                  \
  asm("mma.sync.aligned.m8n8k16.row.col.s32.u8." type                                      \
      ".s32 {%0,%1}, {%4}, {%8}, {%0,%1};\n"                                               \
      "mma.sync.aligned.m8n8k16.row.col.s32.u8." type                                      \
      ".s32 {%2,%3}, {%5}, {%8}, {%2,%3};\n"                                               \
      "mma.sync.aligned.m8n8k16.row.col.s32.u8." type                                      \
      ".s32 {%0,%1}, {%6}, {%9}, {%0,%1};\n"                                               \
      "mma.sync.aligned.m8n8k16.row.col.s32.u8." type ".s32 {%2,%3}, {%7}, {%9}, {%2,%3};" \
      : "+&r"(totals[0]), "+&r"(totals[1]), "+&r"(totals[2]), "+&r"(totals[3])             \
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(first), "r"(second))
#endif
  if constexpr (IsSigned) {
    RANVIER_MMA("s8");
  } else {
    RANVIER_MMA("u8");
  }
#undef RANVIER_MMA
}

template <GemmShape Shape>
__forceinline__ void publish_digits(const Tile tile, const int* spikes, unsigned char* planes,
                                    unsigned* used) {
  constexpr bool has_words = Shape.has_sources_last && Shape.source_channels % 4 == 0;
  const unsigned before = Shape.is_graded ? *static_cast<volatile unsigned*>(used) : 1;
  unsigned all = before;
#pragma unroll 2
  for (int i = thread() * (has_words ? 4 : 1); i < tile.count; i += block_threads * (has_words ? 4 : 1)) {
    const int4 own = has_words ? *reinterpret_cast<const int4*>(spikes + i) : int4{spikes[i], 0, 0, 0};
    unsigned char* const first = planes + Shape.byte_of(tile.first + i);
    const auto write = [&](int plane, auto digit) RANVIER_BODY {
      unsigned char* const at = first + plane * Shape.plane_bytes();
      const int word = digit(own.x) | digit(own.y) << 8 | digit(own.z) << 16 | digit(own.w) << 24;
      if constexpr (has_words) {
        *reinterpret_cast<int*>(at) = word;
      } else {
        *at = static_cast<unsigned char>(word);
      }
    };
    if constexpr (Shape.is_graded) {
      const auto sizes = [&](auto size)
                             RANVIER_BODY { return size(own.x) | size(own.y) | size(own.z) | size(own.w); };
      const unsigned positive = sizes([](int v) { return max(v, 0); });
      const unsigned negative = sizes([](int v) { return sub(0, min(v, 0)); });
      all |= positive >> digit_bits == 0 && negative == 0 ? min(positive, 1U) : planes_of(positive, negative);
#pragma unroll 1
      for (unsigned left = all; left != 0; left &= left - 1) {
        const int plane = __ffs(static_cast<int>(left)) - 1;
        write(plane, [=](int payload) { return digit_of(payload, plane); });
      }
    } else {
      write(0, [](int payload) { return static_cast<int>(min(static_cast<unsigned>(payload), 1U)); });
    }
  }
  if (Shape.is_graded && all != before) atomicOr(used, all);
}

// How a block's warps share a tile. Each takes 16 positions of one block of channels, and a part of the
// patch.
struct GemmWork {
  int position_runs;  // these two are the most that any tile has
  int blocks;
  int parts;
  bool is_exclusive;  // no other thread adds to the same sums meanwhile
};

// The weights lie as [block][slice][32 bytes of a patch][16 channels][thread][16 bytes], in such an order
// that a thread ends with the totals of four neighbouring channels.
template <GemmShape Shape, bool HasCarries, GemmWork Work>
struct Gemm {
  const unsigned char* planes;
  const unsigned* used;
  const unsigned char* weights;
  GemmSums to;

  static constexpr int halves = Shape.block / 16;
  static constexpr int part_depth = (Shape.depth() + Work.parts - 1) / Work.parts;
  using Totals = int[2 * halves][4];

  __forceinline__ void multiply(const auto& w, const Tile tile) const {
    const IndexRange positions = Shape.positions_of(tile.first, tile.count);
    const IndexRange blocks = Shape.blocks_of(tile.first, tile.count);
    const unsigned all =
        Shape.is_graded ? __shfl_sync(all_lanes, *static_cast<const volatile unsigned*>(used), 0) : 1;
#pragma unroll 1
    for (unsigned item = thread() / 32; item < Work.position_runs * Work.blocks * Work.parts;
         item += warp_count) {
      const int first = positions.first + static_cast<int>(item / Work.blocks % Work.position_runs) * 16;
      const int block = blocks.first + static_cast<int>(item % Work.blocks);
      if (first >= positions.end || block >= blocks.end) continue;
      const int upper = first + thread() % 32 / 4, part = item / (Work.blocks * Work.position_runs);
      const unsigned group = static_cast<unsigned>(block) / Shape.group_blocks();
      const unsigned rows[] = {Shape.patch_start(min(upper, positions.end - 1), group),
                               Shape.patch_start(min(upper + 8, positions.end - 1), group)};
#pragma unroll 1
      for (unsigned left = all; left != 0; left &= left - 1) {
        const int plane = Shape.is_graded ? __ffs(static_cast<int>(left)) - 1 : 0;
        multiply_slices<0>(w, tile, rows, upper, positions.end, block, part, plane);
      }
    }
  }

 private:
  template <int Slice>
  __forceinline__ void multiply_slices(const auto& w, const Tile tile, const unsigned (&rows)[2], int upper,
                                       int end, int block, int part, int plane) const {
    Totals totals = {};
    const unsigned char* const bytes = planes + plane * Shape.plane_bytes();
    const auto* const matrix =
        reinterpret_cast<const int4*>(weights + (static_cast<U64>(block) * Shape.slices + Slice) *
                                                    Shape.block_bytes()) +
        thread() % 32;
    constexpr int unrolled = part_depth % 3 == 0 ? 3 : 2;
#pragma unroll unrolled
    for (int done = 0; done < part_depth; ++done) {
      const int k = (Work.parts == 1 ? 0 : part * part_depth) + done;
      if (Shape.depth() % Work.parts != 0 && k >= Shape.depth()) break;
      const unsigned own = thread() % 4 * 8;
      // Past the patch's end the weights are 0, so any bytes serve.
      const unsigned offset = Shape.channel_bytes % 32 == 0
                                  ? Shape.patch_offset(32 * k) + own
                                  : Shape.patch_offset(min(32 * k + own, Shape.patch_bytes() - 8U));
      const int2 first = *reinterpret_cast<const int2*>(bytes + rows[0] + offset);
      const int2 second =
          Shape.positions() <= 8 ? first : *reinterpret_cast<const int2*>(bytes + rows[1] + offset);
#pragma unroll
      for (int half = 0; half < halves; ++half) {
        const int4 codes = __ldg(matrix + (k * halves + half) * 32);
        add_products<Slice + 1 == Shape.slices>(totals[2 * half], first, second, codes.x, codes.y);
        add_products<Slice + 1 == Shape.slices>(totals[2 * half + 1], first, second, codes.z, codes.w);
      }
    }
    const int shift = to.shift + 8 * Slice + plane % digits_per_sign * digit_bits;
    const int group = static_cast<unsigned>(block) / Shape.group_blocks();
#pragma unroll
    for (int row = 0; row < 2; ++row) {
#pragma unroll
      for (int half = 0; half < halves; ++half) {
        const int channel =
            static_cast<unsigned>(block) % Shape.group_blocks() * Shape.block + 16 * half + thread() % 4 * 4;
        const int *const left = totals[2 * half] + 2 * row, *const right = totals[2 * half + 1] + 2 * row;
        if (upper + 8 * row < end) {
          add_totals(w, tile,
                     Shape.lane_of(upper + 8 * row, group * Shape.target_channels + channel) - tile.first,
                     Shape.target_channels - channel, {left[0], left[1], right[0], right[1]}, shift,
                     plane >= digits_per_sign);
        }
      }
    }
    if constexpr (Slice + 1 < Shape.slices)
      multiply_slices<Slice + 1>(w, tile, rows, upper, end, block, part, plane);
  }

  // Only `count` of the four channels belong to the group.
  __forceinline__ void add_totals(const auto& w, const Tile tile, int lane, int count, const int4 totals,
                                  int shift, bool is_negative) const {
    const auto is_own = [&](int at) { return static_cast<unsigned>(at) < static_cast<unsigned>(tile.count); };
    const U64 size = shift < 64 ? U64{1} << shift : 0, factor = is_negative ? 0 - size : size;
    if constexpr (Work.is_exclusive) {
      if ((Shape.target_channels % Shape.block != 0 && count <= 0) || !is_own(lane)) return;
      int4& sums = *reinterpret_cast<int4*>(to.sums + lane);
      const auto plus = [&](int sum, int total) { return add(sum, mul(total, static_cast<int>(factor))); };
      sums = {plus(sums.x, totals.x), plus(sums.y, totals.y), plus(sums.z, totals.z), plus(sums.w, totals.w)};
    } else {
      const int each[] = {totals.x, totals.y, totals.z, totals.w};
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int at = lane + Shape.lane_of(0, k);
        if (k >= count || !is_own(at) || each[k] == 0) continue;
        const auto term = static_cast<I64>(static_cast<U64>(I64{each[k]}) * factor);
        if constexpr (HasCarries) {
          accumulate_exactly(w, 0, to.sums + at, to.carries + at, term, to.carry_factor);
        } else {
          accumulate(0, to.sums + at, static_cast<int>(term));
        }
      }
    }
  }
};

}  // namespace ranvier::device

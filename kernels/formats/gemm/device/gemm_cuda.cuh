// Device code of the gemm format on a GPU's tensor cores. gemm_cpu.hpp explains the names that both have.
#pragma once

#include "device/cuda_fours.cuh"
#include "formats/gemm/device/gemm_events.cuh"
#include "formats/gemm/device/gemm_shape.hpp"

namespace ranvier::device {

// A warp adds 16 channels by 32 bytes times 32 bytes by 8 positions. Thread 4g + t has 8 bytes of the
// channels g and g + 8 and of position g, and the totals of those channels for the positions 2t and 2t + 1.
template <bool IsSigned>
__forceinline__ void add_products(int (&totals)[4], const int4 codes, const int2 spikes) {
#if __CUDA_ARCH__ >= 800
#define RANVIER_MMA(type)                                                  \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." type                        \
      ".u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"      \
      : "+r"(totals[0]), "+r"(totals[1]), "+r"(totals[2]), "+r"(totals[3]) \
      : "r"(codes.x), "r"(codes.y), "r"(codes.z), "r"(codes.w), "r"(spikes.x), "r"(spikes.y))
#else
#define RANVIER_MMA(type)                                                                  \
  asm("mma.sync.aligned.m8n8k16.row.col.s32." type                                         \
      ".u8.s32 {%0,%1}, {%4}, {%8}, {%0,%1};\n"                                            \
      "mma.sync.aligned.m8n8k16.row.col.s32." type                                         \
      ".u8.s32 {%2,%3}, {%5}, {%8}, {%2,%3};\n"                                            \
      "mma.sync.aligned.m8n8k16.row.col.s32." type                                         \
      ".u8.s32 {%0,%1}, {%6}, {%9}, {%0,%1};\n"                                            \
      "mma.sync.aligned.m8n8k16.row.col.s32." type ".u8.s32 {%2,%3}, {%7}, {%9}, {%2,%3};" \
      : "+&r"(totals[0]), "+&r"(totals[1]), "+&r"(totals[2]), "+&r"(totals[3])             \
      : "r"(codes.x), "r"(codes.y), "r"(codes.z), "r"(codes.w), "r"(spikes.x), "r"(spikes.y))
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
  constexpr bool has_words = Shape.has_source_words();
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

template <GemmShape Shape>
__forceinline__ void publish_four(unsigned char* planes, const Tile tile, const FourPlaces places, int place,
                                  unsigned bytes) {
  // Within one row of the plane, the places are a constant distance apart.
  const bool is_regular = places.run != 0 && places.pitch == Shape.source_pitch() &&
                          Shape.y.sources % places.run == 0 && Shape.y.stride <= 2;
  unsigned char* const at =
      is_regular ? planes + Shape.byte_of(tile.first + places.first) +
                       static_cast<int>(Shape.byte_of(places.lane(place) - places.first) - Shape.byte_of(0))
                 : planes + Shape.byte_of(tile.first + places.lane(place));
  *reinterpret_cast<unsigned*>(at) = bytes;
}

// How a block's warps share a tile. Each takes a run of positions of one block of channels, and a part of the
// patch.
struct GemmWork {
  int octets;         // of positions, in a run
  int position_runs;  // these two are the most that any tile has
  int blocks;
  int parts;
  bool is_exclusive;  // no other thread adds to the same sums meanwhile
  bool is_whole;      // no run or block reaches past a tile
  bool is_cached;     // the tile's weights are in shared memory
};

// The weights lie as [block][slice][32 bytes of a patch][half][thread][16 bytes], in such an order that a
// thread ends with the totals of four neighbouring channels.
template <GemmShape Shape, bool HasCarries, GemmWork Work>
struct Gemm {
  const unsigned char* planes;
  const unsigned* used;
  const unsigned char* weights;
  GemmSums to;
  int* cache = nullptr;

  __forceinline__ void keep_weights(const Tile tile) const {
    const IndexRange blocks = blocks_of(tile);
#pragma unroll 4
    for (int i = thread(); Work.is_cached && i < (blocks.end - blocks.first) * block_vectors;
         i += block_threads)
      reinterpret_cast<int4*>(cache)[i] =
          __ldg(reinterpret_cast<const int4*>(weights) + blocks.first * block_vectors + i);
  }

  // If it is seldom called, short code is better than fast code.
  template <bool IsSeldom = false>
  __forceinline__ void multiply(const auto& w, const Tile tile) const {
    const unsigned all =
        Shape.is_graded ? __shfl_sync(all_lanes, *static_cast<const volatile unsigned*>(used), 0) : 1;
    each_share(tile, [&](const Share& share) RANVIER_BODY {
#pragma unroll 1
      for (unsigned left = all; left != 0; left &= left - 1) {
        const int plane = Shape.is_graded ? __ffs(static_cast<int>(left)) - 1 : 0;
        const auto add_all = [&](const Totals& totals, int slice) RANVIER_BODY {
          each_place(tile, share, [&](int k, int lane, int count) RANVIER_BODY {
            if (count > 0)
              add_totals(w, tile, lane, count, totals.four(k),
                         to.shift + 8 * slice + plane % digits_per_sign * digit_bits,
                         plane >= digits_per_sign);
          });
        };
        if constexpr (HasCarries) {
          each_slice([&]<int Slice>() RANVIER_BODY {
            Totals totals[1]{};
            add_slices<Slice, IsSeldom>(totals, share, plane);
            add_all(totals[0], Slice);
          });
        } else {
          add_all(product<IsSeldom>(share, plane), 0);
        }
      }
    });
  }

  // The weights of a matrix that goes this way lie as [block][slice][source][channel].
  __forceinline__ void multiply_by_events(const auto& w, const Tile tile) const {
    constexpr int channels = core::min(Shape.target_channels, 32);
    each_share(tile, [&](const Share& share) RANVIER_BODY {
      const int first = share.part * part_depth * 32,
                count = min(part_depth * 32, Shape.depth() * 32 - first);
      each_slice([&]<int Slice>() RANVIER_BODY {
        const unsigned char* const rows =
            weights + (share.block * Shape.slices + Slice) * Shape.block_bytes() + U64{32} * first;
        const int total = add_fired_rows < part_depth * 32, channels,
                  Slice + 1 == Shape.slices > (planes + first, rows, count, share.lane);
        add_totals(w, tile, share.block * 32 + share.lane - tile.first, 1, {{total}}, to.shift + 8 * Slice,
                   false);
      });
    });
  }

  // For each four lanes of the tile, calls update(places, place, load(places, place), sums), which returns
  // fired_bytes. The sums are the product, with what is taken from `stored`. Then calls fire as FourSender
  // has it.
  template <class Load, class Checked, class Unchecked, class Fire>
  __forceinline__ void each_four(const Tile tile, bool has_product, bool takes, int* stored, Load load,
                                 bool is_checked, Checked checked, Unchecked unchecked, Fire fire) const {
    each_share(tile, [&](const Share& share) RANVIER_BODY {
      const FourPlaces all{first_lane(tile, share), Shape.target_pitch(), Work.is_whole ? 8 * Work.octets : 0,
                           Work.is_whole ? static_cast<int>(share.lane % 4) * 8 : 0};
      const auto each_own = [&](int first, int number, auto visit) RANVIER_BODY {
        each_place(tile, share, [&](int k, int lane, int count) RANVIER_BODY {
          const bool is_own = Work.is_whole || (count > 0 && static_cast<unsigned>(lane) < tile.count);
          if (k >= first && k < first + number && is_own) visit(k);
        });
      };
      const Totals totals = has_product ? product<false>(share, 0) : Totals{};
      Four sums[places];
#pragma unroll
      for (int k = 0; k < places; ++k) sums[k] = totals.four(k);
      if (takes) {
        each_own(0, places, [&](int k) RANVIER_BODY {
          const Four taken = *reinterpret_cast<Four*>(stored + all.lane(k));
          each_of_four([&](int j) { sums[k].of[j] = add(shl(sums[k].of[j], to.shift), taken.of[j]); });
        });
        each_own(0, places, [&](int k) RANVIER_BODY { *reinterpret_cast<Four*>(stored + all.lane(k)) = {}; });
      }
      const int factor = takes ? 1 : 1 << to.shift;  // which joins the update's addition
      unsigned fired = 0;
      // The state of so many places fits the registers.
      using Kept = decltype(load(all, 0));
      constexpr int held = core::min(places, sizeof(Kept) <= 16 ? 8 : sizeof(Kept) <= 32 ? 2 : 1);
      const auto update_all = [&](auto update) RANVIER_BODY {
#pragma unroll
        for (int first = 0; first < places; first += held) {
          Kept kept[held] = {};
          each_own(first, held, [&](int k) RANVIER_BODY { kept[k % held] = load(all, k); });
          __syncwarp();  // a thread may store where another has loaded
          each_own(first, held, [&](int k) RANVIER_BODY {
            each_of_four([&](int j) { sums[k].of[j] = mul(sums[k].of[j], factor); });
            fired += update(all, k, kept[k % held], sums[k]) << k;
          });
        }
      };
      __builtin_expect(all_in_warp(!is_checked), 1) ? update_all(unchecked) : update_all(checked);
      fire(all, [&](auto visit) RANVIER_BODY { each_own(0, places, visit); }, fired);
    });
  }

 private:
  static constexpr int places = 2 * Work.octets;  // the positions whose totals a thread has
  static constexpr I64 block_vectors = Shape.slices * Shape.block_bytes() / 16;
  static constexpr int part_depth = (Shape.depth() + Work.parts - 1) / Work.parts;
  // A warp with this much work gains from loops that load less, although their code is longer.
  static constexpr bool is_long = Work.octets == 4 && part_depth >= 18;

  struct Totals {
    int of[Work.octets][2][4];

    __forceinline__ int& at(int k) { return of[k / 8][k / 4 % 2][k % 4]; }
    __forceinline__ Four four(int place) const {
      const auto& [low, high] = of[place / 2];
      return {{low[place % 2], low[place % 2 + 2], high[place % 2], high[place % 2 + 2]}};
    }
  };

  // A warp's work.
  struct Share {
    int first;  // of its positions
    int end;    // of the tile's positions
    unsigned block;
    unsigned tile_block;  // counted from the tile's first
    int part;
    unsigned lane;  // of this thread in the warp

    int position() const { return first + lane % 4 * 2; }                             // its first
    int channel() const { return block % Shape.group_blocks() * 32 + lane / 4 * 4; }  // in its group
  };

  static __forceinline__ IndexRange blocks_of(const Tile tile) {
    return Work.is_whole && !Shape.has_target_slabs ? IndexRange{0, Work.blocks}
                                                    : Shape.blocks_of(tile.first, tile.count);
  }

  template <class Body>
  static __forceinline__ void each_share(const Tile tile, Body body) {
    const IndexRange positions = Shape.positions_of(tile.first, tile.count);
    const IndexRange blocks = blocks_of(tile);
    // The compiler would keep every layer's addresses in registers from step to step, and run out of them.
    unsigned own = threadIdx.x;
    asm volatile("" : "+r"(own));
    __builtin_assume(own < block_threads);
#pragma unroll 1
    for (unsigned item = own / 32; item < Work.position_runs * Work.blocks * Work.parts; item += warp_count) {
      const Share share{
          positions.first + static_cast<int>(item / Work.blocks % Work.position_runs) * 8 * Work.octets,
          positions.end,
          blocks.first + item % Work.blocks,
          item % Work.blocks,
          Work.parts == 1 ? 0 : static_cast<int>(item / (Work.blocks * Work.position_runs)),
          own % 32};
      if (Work.is_whole) __builtin_assume(share.first % (8 * Work.octets) == 0);
      if (share.first < positions.end && share.block < blocks.end) body(share);
    }
  }

  static __forceinline__ int first_lane(const Tile tile, const Share& share) {
    const int group = share.block / Shape.group_blocks();
    return Shape.lane_of(share.position(), group * Shape.target_channels + share.channel()) - tile.first;
  }

  // Calls visit(place, lane in the tile, count) for each four of a thread's totals. Only `count` of the four
  // channels exist, and the lanes may lie outside the tile.
  template <class Visit>
  static __forceinline__ void each_place(const Tile tile, const Share& share, Visit visit) {
    const int count = Shape.target_channels % 32 == 0 ? 4 : Shape.target_channels - share.channel();
#pragma unroll
    for (int k = 0; k < places; ++k) {
      const int further = FourPlaces::positions_to(k);
      const bool exists = Work.is_whole || share.position() + further < share.end;
      visit(k, first_lane(tile, share) + Shape.lane_of(further, 0), exists ? count : 0);
    }
  }

  // The highest slice comes first.
  template <int Slice = Shape.slices - 1, class Visit>
  static __forceinline__ void each_slice(Visit visit) {
    visit.template operator()<Slice>();
    if constexpr (Slice != 0) each_slice<Slice - 1>(visit);
  }

  // Modulo 2^32, with all slices. Two at once share their loads of the spikes, if the registers allow.
  template <bool IsSeldom>
  __forceinline__ Totals product(const Share& share, int plane) const {
    constexpr bool has_pair = is_long && !IsSeldom && Shape.slices == 2 && block_threads <= 512;
    Totals totals[has_pair ? 2 : 1]{};
    if constexpr (has_pair) add_slices<1, false>(totals, share, plane);
    each_slice<has_pair ? 0 : Shape.slices - 1>([&]<int Slice>() RANVIER_BODY {
#pragma unroll
      for (int k = 0; k < 8 * Work.octets; ++k)
        totals[0].at(k) = add(shl(totals[0].at(k), 8), has_pair ? totals[has_pair].at(k) : 0);
      if constexpr (!has_pair) add_slices<Slice, IsSeldom>(totals, share, plane);
    });
    return totals[0];
  }

  // The compiler would otherwise add the buffer's offset again at each load.
  template <class T>
  static __forceinline__ const T* computed(const T* address) {
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
    return address;
  }

  // Adds the products of a slice to the first totals, and those of the slice below it to any second.
  template <int Slice, bool IsSeldom, int Count>
  __forceinline__ void add_slices(Totals (&totals)[Count], const Share& share, int plane) const {
    constexpr bool has_whole_runs = Shape.channel_bytes % 32 == 0;
    constexpr int runs = Shape.channel_bytes / 32, taps = Shape.x.taps * Shape.y.taps;
    // Unrolled, all offsets are constants. But the compiler then keeps one slice's spikes for the next.
    constexpr bool is_short = Work.parts == 1 && part_depth <= (Shape.slices == 1 ? 36 : 4);
    // A run of channels has its taps in one line, or in a line for each x.
    constexpr int lines = taps <= 9 && runs % Work.parts == 0 ? 1 : Shape.x.taps;
    constexpr bool goes_by_runs = is_long && !IsSeldom && !is_short && has_whole_runs && taps > 1 &&
                                  Shape.y.taps <= 48 && runs * lines >= Work.parts;
    const unsigned own = share.lane % 4 * 8;
    const unsigned char* patches[Work.octets];
#pragma unroll
    for (int j = 0; j < Work.octets; ++j) {
      const int position = share.first + 8 * j + share.lane / 4;
      patches[j] = computed(planes + plane * Shape.plane_bytes() + (has_whole_runs ? own : 0) +
                            Shape.patch_start(Work.is_whole ? position : min(position, share.end - 1),
                                              share.block / Shape.group_blocks()));
    }
    const int4* matrix =
        (Work.is_cached
             ? reinterpret_cast<const int4*>(cache) + share.tile_block * static_cast<int>(block_vectors)
             : computed(reinterpret_cast<const int4*>(weights) + share.block * block_vectors)) +
        (Slice * Shape.depth() + (goes_by_runs ? 0 : share.part * part_depth)) * 64 + share.lane;
    const auto codes = [&](int at) RANVIER_BODY { return Work.is_cached ? matrix[at] : __ldg(matrix + at); };
    const bool has_channels = Shape.target_channels >= 32 || share.channel() < Shape.target_channels;
    const auto add_step = [&](int done, bool has_codes, auto offset) RANVIER_BODY {
      int4 halves[Count][2];
#pragma unroll
      for (int k = 0; k < 2 * Count; ++k)
        halves[k / 2][k % 2] = has_codes ? codes(64 * (done - k / 2 * Shape.depth()) + k % 2 * 32) : int4{};
#pragma unroll
      for (int j = 0; j < Work.octets; ++j) {
        const int2 spikes = *reinterpret_cast<const int2*>(patches[j] + offset);
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          add_products<Slice + 1 == Shape.slices>(totals[0].of[j][half], halves[0][half], spikes);
          if constexpr (Count == 2) add_products<false>(totals[1].of[j][half], halves[1][half], spikes);
        }
      }
    };
    const auto advance = [&](int steps, int bytes) RANVIER_BODY {
      matrix += 64 * steps;
#pragma unroll
      for (const unsigned char*& patch : patches) patch += bytes;
    };
    // All taps take one run of channels before the next, whose plane then stays in the block's cache.
    if constexpr (goes_by_runs) {
      constexpr int line = taps / lines;
      constexpr int run_bytes = runs == 1 ? 0 : Shape.patch_offset(32);
      constexpr int line_bytes = lines == 1 ? 0 : Shape.patch_offset(line * Shape.channel_bytes);
      const int first = share.part * runs * lines / Work.parts,
                end = (share.part + 1) * runs * lines / Work.parts;
      advance(first % lines * line * runs + first / lines,
              first % lines * line_bytes + first / lines * run_bytes);
#pragma unroll 1
      for (int done = first; done < end;) {
#pragma unroll
        for (int k = 0; k < line; ++k)
          add_step(k * runs, has_channels, Shape.patch_offset(k * Shape.channel_bytes));
        const bool ends_run = ++done % lines == 0;
        advance(line * runs + (ends_run ? 1 - taps * runs : 0),
                line_bytes + (ends_run ? run_bytes - lines * line_bytes : 0));
      }
      return;
    }
    constexpr int line = part_depth / Shape.x.taps;
    if constexpr (!IsSeldom && !is_short && Work.parts == 1 && has_whole_runs && Shape.x.taps > 1 &&
                  line <= 48) {
#pragma unroll 1
      for (int tap = 0; tap < Shape.x.taps; ++tap, advance(line, Shape.patch_offset(32 * line))) {
#pragma unroll
        for (int k = 0; k < line; ++k) add_step(k, has_channels, Shape.patch_offset(32 * k));
      }
      return;
    }
    constexpr int unrolled = IsSeldom ? 2 : is_short ? part_depth : Work.octets == 1 ? 8 : 4;
#pragma unroll unrolled
    for (int done = 0; done < part_depth; ++done) {
      // Past the patch's end the weights count as 0, so any bytes serve.
      const int k = share.part * part_depth + done;
      add_step(done, has_channels && (Shape.depth() % Work.parts == 0 || k < Shape.depth()),
               Shape.patch_offset(has_whole_runs ? min(32 * k, Shape.patch_bytes() - 32)
                                                 : min(32 * k + own, Shape.patch_bytes() - 8U)));
    }
  }

  // Only `count` of the four channels belong to the group.
  __forceinline__ void add_totals(const auto& w, const Tile tile, int lane, int count, const Four totals,
                                  int shift, bool is_negative) const {
    const auto is_own = [&](int at) { return static_cast<unsigned>(at) < static_cast<unsigned>(tile.count); };
    const U64 size = shift < 64 ? U64{1} << shift : 0, factor = is_negative ? 0 - size : size;
    if constexpr (Work.is_exclusive) {
      if (!is_own(lane)) return;
      int4& sums = *reinterpret_cast<int4*>(to.sums + lane);
      const auto plus = [&](int sum, int total) { return add(sum, mul(total, static_cast<int>(factor))); };
      sums = {plus(sums.x, totals.of[0]), plus(sums.y, totals.of[1]), plus(sums.z, totals.of[2]),
              plus(sums.w, totals.of[3])};
    } else {
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int at = lane + Shape.lane_of(0, k);
        if (k >= count || !is_own(at) || totals.of[k] == 0) continue;
        const auto term = static_cast<I64>(static_cast<U64>(I64{totals.of[k]}) * factor);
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

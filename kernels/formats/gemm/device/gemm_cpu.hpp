// Device code of the gemm format on a CPU. It lists the words of a patch that are not 0, so its time follows
// the activity, and multiplies each word's four bytes with one dot-product instruction for a vector of
// targets.
#pragma once

#include "device/checks.hpp"
#include "formats/gemm/device/gemm_shape.hpp"

namespace ranvier::device {

// Adds to each lane the dot product of its four bytes of weights and of digits.
template <bool IsSigned>
RANVIER_LANEWISE Ints add_dot_products(Ints totals, Ints weights, Ints digits) {
  [[maybe_unused]] const Ints unsigned_bytes = IsSigned ? digits : weights,
                              signed_bytes = IsSigned ? weights : digits;
#if defined(__AVX512F__) && defined(__AVX512VNNI__)
  asm("vpdpbusd %2, %1, %0" : "+v"(totals) : "v"(unsigned_bytes), "v"(signed_bytes));
  return totals;
#elif !defined(__AVX512F__) && defined(__AVX2__) && defined(__AVXVNNI__)
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(totals) : "x"(unsigned_bytes), "x"(signed_bytes));
  return totals;
#elif defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__))
  Ints pairs, quads;
  asm("vpmaddubsw %2, %1, %0" : "=v"(pairs) : "v"(unsigned_bytes), "v"(signed_bytes));
  asm("vpmaddwd %2, %1, %0" : "=v"(quads) : "v"(pairs), "v"(Ints{} + 0x10001));
  return add(totals, quads).v;
#elif defined(__ARM_FEATURE_DOTPROD)
  if (IsSigned) asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(totals) : "w"(weights), "w"(digits));
  if (!IsSigned) asm("udot %0.4s, %1.16b, %2.16b" : "+w"(totals) : "w"(weights), "w"(digits));
  return totals;
#else
  using Shorts = VectorOf<short, 2 * vector_lanes>::Type;
  using Halves = VectorOf<unsigned short, 2 * vector_lanes>::Type;
  const auto high = [](Halves bytes) RANVIER_BODY {
    return IsSigned ? reinterpret_cast<Shorts>(bytes) >> 8 : reinterpret_cast<Shorts>(bytes >> 8);
  };
  const auto a = reinterpret_cast<Halves>(weights), b = reinterpret_cast<Halves>(digits);
  const Wide pairs = reinterpret_cast<Ints>(high(a) * high(b) + high(a << 8) * high(b << 8));
  return add(totals, add(sar(pairs, 16), sar(shl(pairs, 16), 16))).v;
#endif
}

// `planes` has those of this step's parity. `used` has a bit for each plane that ever held a digit: those are
// written in every step, so that none keeps an old one.
template <GemmShape Shape>
RANVIER_LANEWISE void publish_digits(const Tile tile, const int* __restrict spikes,
                                     unsigned char* __restrict planes,
                                     unsigned* used) {  // NOLINT(readability-non-const-parameter)
  unsigned written = 1;
  if constexpr (Shape.is_graded) {
    unsigned positive = 0, negative = 0;
    for (int i = 0; i < tile.count; ++i) positive |= max(spikes[i], 0), negative |= sub(0, min(spikes[i], 0));
    const unsigned before = __atomic_load_n(used, __ATOMIC_RELAXED);
    written = before | planes_of(positive, negative);
    if (written != before) __atomic_or_fetch(used, written, __ATOMIC_RELAXED);
  }
  // A run is as many lanes as lie evenly spaced in a plane.
  constexpr bool is_packed = Shape.has_sources_last && Shape.source_channels == Shape.channel_bytes;
  constexpr int pitch = Shape.has_sources_last ? 1 : Shape.position_bytes();
  constexpr int run = is_packed                ? Shape.y.sources * Shape.position_bytes()
                      : Shape.has_sources_last ? Shape.source_channels
                                               : Shape.y.sources;
  for (; written != 0; written &= written - 1) {
    const int plane = __builtin_ctz(written);
    for (int i = 0, count = 0; i < tile.count; i += count) {
      count = min(run - (tile.first + i) % run, tile.count - i);
      unsigned char* bytes = planes + plane * Shape.plane_bytes() + Shape.byte_of(tile.first + i);
      for (int j = 0; j < count; ++j)
        bytes[j * pitch] = Shape.is_graded ? digit_of(spikes[i + j], plane) : spikes[i + j] != 0 ? 1 : 0;
    }
  }
}

// Words of a patch that are not 0, with their places in it.
struct PatchWords {
  static constexpr int room = 1024;

  int count = 0;
  int words[room + vector_lanes];
  int places[room + vector_lanes];

  // Looks at up to one vector of words.
  RANVIER_LANEWISE void append(const unsigned char* bytes, int length, int first_place) {
    const Ints loaded = load(Wide{}, reinterpret_cast<const int*>(bytes), 0).v;
    unsigned bits = nonzero_bits(loaded) & ((1U << min(length, vector_lanes)) - 1);
#ifdef __AVX512F__
    store(Wide{}, words, count, __builtin_ia32_compresssi512_mask(loaded, loaded, bits));
    const Ints numbers = lane_numbers(Wide{}, first_place).v;
    store(Wide{}, places, count, __builtin_ia32_compresssi512_mask(numbers, numbers, bits));
    count += __builtin_popcount(bits);
#else
    for (; bits != 0; bits &= bits - 1) {
      __builtin_memcpy(words + count, bytes + 4 * __builtin_ctz(bits), 4);
      places[count++] = first_place + __builtin_ctz(bits);
    }
#endif
  }
};

// The weights lie as [block][slice][word of a patch][target channel][byte of the word].
template <GemmShape Shape, bool HasCarries>
struct Gemm {
  const unsigned char* planes;
  const unsigned* used;
  const unsigned char* weights;
  GemmSums to;

  RANVIER_LANEWISE void multiply(const auto& w, const Tile tile) const {
    const IndexRange positions = Shape.positions_of(tile.first, tile.count);
    const IndexRange blocks = Shape.blocks_of(tile.first, tile.count);
    constexpr int each = Shape.group_blocks();
    const unsigned all = Shape.is_graded ? __atomic_load_n(used, __ATOMIC_RELAXED) : 1;
    PatchWords list;
    for (int position = positions.first; position < positions.end; ++position) {
      for (int group = blocks.first / each; group * each < blocks.end; ++group) {
        for (unsigned left = all; left != 0; left &= left - 1) {
          const int plane = __builtin_ctz(left);
          list_patch(planes + plane * Shape.plane_bytes() + Shape.patch_start(position, group), list,
                     [&]() RANVIER_BODY {
                       for (int block = max(blocks.first, group * each);
                            block < min(blocks.end, (group + 1) * each); ++block)
                         multiply_block(w, tile, list, position, block, plane);
                     });
        }
      }
    }
  }

 private:
  // Calls use() on each batch of the patch's words.
  template <class Use>
  static RANVIER_LANEWISE void list_patch(const unsigned char* patch, PatchWords& list, Use use) {
    constexpr int words = Shape.patch_bytes() / 4;
    constexpr int run =
        Shape.channel_bytes / 4 * (Shape.groups == 1 && Shape.y.dilation == 1 ? Shape.y.taps : 1);
    constexpr int run_vectors = (run + vector_lanes - 1) / vector_lanes, vectors = words / run * run_vectors;
    constexpr int batch = PatchWords::room / vector_lanes;
    for (int done = 0; done < vectors; done += batch) {
      list.count = 0;
#pragma GCC unroll 6
      for (int k = done; k < min(done + batch, vectors); ++k) {
        const int first = k / run_vectors * run, offset = k % run_vectors * vector_lanes;
        list.append(patch + Shape.patch_offset(4 * first) + 4 * offset, run - offset, first + offset);
      }
      if (list.count != 0) use();
    }
  }

  RANVIER_LANEWISE void multiply_block(const auto& w, const Tile tile, const PatchWords& list, int position,
                                       int block, int plane) const {
    constexpr int vectors = [] {
      int most = min(Shape.block / vector_lanes, 8);
      while (Shape.block / vector_lanes % most != 0) --most;
      return most;
    }();
    const int group = block / Shape.group_blocks(), first = block % Shape.group_blocks() * Shape.block;
#pragma GCC unroll 4
    for (int slice = 0; slice < Shape.slices; ++slice) {
      const auto* matrix = reinterpret_cast<const int*>(
          weights + (static_cast<U64>(block) * Shape.slices + slice) * Shape.block_bytes());
#pragma GCC unroll 1
      for (int done = 0; done < Shape.block; done += vectors * vector_lanes) {
        Ints totals[vectors] = {};
        for (int k = 0; k < list.count; ++k) {
          const int* row = matrix + static_cast<I64>(list.places[k]) * Shape.block + done;
          const Ints digits = Ints{} + list.words[k];
#pragma GCC unroll 8
          for (int j = 0; j < vectors; ++j) {
            const Ints codes = load(Wide{}, row, j * vector_lanes).v;
            totals[j] = slice + 1 == Shape.slices ? add_dot_products<true>(totals[j], codes, digits)
                                                  : add_dot_products<false>(totals[j], codes, digits);
          }
        }
        const int shift = to.shift + 8 * slice + plane % digits_per_sign * digit_bits;
#pragma GCC unroll 8
        for (int j = 0; j < vectors; ++j) {
          const int channel = first + done + j * vector_lanes;
          add_totals(w, tile, Shape.lane_of(position, group * Shape.target_channels + channel) - tile.first,
                     Shape.target_channels - channel,
                     plane < digits_per_sign ? Wide(totals[j]) : sub(0, totals[j]), shift);
        }
      }
    }
  }

  // Only `count` lanes are of this group's channels. The others' totals are 0.
  RANVIER_LANEWISE void add_totals(const auto& w, const Tile tile, int lane, int count, Wide totals,
                                   int shift) const {
    const Wide shifted = shl(totals, shift);
    const bool is_whole = Shape.has_targets_last && lane >= 0 && lane + vector_lanes <= tile.count;
    if (__builtin_expect(!is_whole || (HasCarries && any(shl_wrapped(totals, shift, shifted))), 0)) {
      add_each(w, tile, lane, count, totals, shift);
    } else if constexpr (HasCarries) {
      accumulate_exactly(w, Wide{}, to.sums + lane, to.carries + lane, shifted, to.carry_factor);
    } else {
      accumulate(Wide{}, to.sums + lane, shifted);
    }
  }

  __attribute__((noinline)) void add_each(const auto& w, const Tile tile, int lane, int count, Wide totals,
                                          int shift) const {
    for (int k = 0; k < min(count, vector_lanes); ++k, lane += Shape.lane_of(0, 1)) {
      if (lane < 0 || lane >= tile.count) continue;
      const auto term = static_cast<I64>(shift < 64 ? static_cast<U64>(I64{totals.v[k]}) << shift : 0);
      if constexpr (HasCarries) {
        accumulate_exactly(w, 0, to.sums + lane, to.carries + lane, term, to.carry_factor);
      } else {
        accumulate(0, to.sums + lane, static_cast<int>(term));
      }
    }
  }
};

}  // namespace ranvier::device

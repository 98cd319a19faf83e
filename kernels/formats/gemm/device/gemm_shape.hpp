// The geometry of the gemm format, for the host and for device code.
#pragma once

#include "device/launch.hpp"

namespace ranvier::device {

// A payload travels as digits, each in a plane of bytes. Negative payloads have planes of their own, so a
// digit suits both signed and unsigned products. With 6 bits, AVX2 adds two products without saturating.
constexpr int digit_bits = 6;
constexpr int digits_per_sign = 6;

constexpr int digit_of(int payload, int plane) {
  const bool is_negative = plane >= digits_per_sign;
  const auto size =
      static_cast<unsigned>(is_negative ? core::sub(0, core::min(payload, 0)) : core::max(payload, 0));
  return static_cast<int>(size >> plane % digits_per_sign * digit_bits) & ((1 << digit_bits) - 1);
}

// A bit for each plane in which any of the sizes that were ORed together has a digit.
constexpr unsigned planes_of(unsigned positive_sizes, unsigned negative_sizes) {
  unsigned planes = 0;
  for (int i = 0; i < digits_per_sign; ++i) {
    constexpr unsigned digit = (1U << digit_bits) - 1;
    planes |= (positive_sizes >> i * digit_bits & digit) != 0 ? 1U << i : 0;
    planes |= (negative_sizes >> i * digit_bits & digit) != 0 ? 1U << (i + digits_per_sign) : 0;
  }
  return planes;
}

struct GemmAxis {
  int sources = 1, targets = 1, taps = 1, stride = 1, padding = 0, dilation = 1;

  // The positions of a plane, with its border of zeros.
  [[nodiscard]] constexpr int extent() const {
    return core::max(padding + sources, (targets - 1) * stride + (taps - 1) * dilation + 1);
  }
};

struct IndexRange {
  int first;
  int end;
};

// A plane lies as [x][y][group][channel]. A *patch* is the bytes that one position of one group sums over, as
// [tap][channel]. A dense matrix is the case of one position.
struct GemmShape {
  GemmAxis x, y;
  int groups = 1;
  int source_channels = 1;  // these two are of one group
  int target_channels = 1;
  int channel_bytes = 1;         // the source channels, padded to what one load takes
  int block = 1;                 // target channels whose weights lie together
  int slices = 1;                // bytes of a weight. The highest is signed
  bool has_sources_last = true;  // whether channels are the last axis of the lanes
  bool has_targets_last = true;
  bool is_graded = false;
  // The plane is cut into runs of 32 channels, as [group][run][x][y % stride][y / stride][channel]. What a
  // tap reads for neighbouring targets then lies together.
  bool is_cut = false;
  bool has_source_slabs = false;  // whether the lanes are [run of 32 channels][position][channel]
  bool has_target_slabs = false;

  [[nodiscard]] constexpr int positions() const { return x.targets * y.targets; }
  [[nodiscard]] constexpr int channels() const { return groups * target_channels; }
  // Whether four lanes of the source make one word of a plane.
  [[nodiscard]] constexpr bool has_source_words() const {
    return has_sources_last && source_channels % 4 == 0;
  }
  // The lanes from one position to the next, if channels are last.
  [[nodiscard]] constexpr int source_pitch() const {
    return has_source_slabs ? 32 : groups * source_channels;
  }
  [[nodiscard]] constexpr int target_pitch() const { return has_target_slabs ? 32 : channels(); }
  [[nodiscard]] constexpr int position_bytes() const { return groups * channel_bytes; }
  [[nodiscard]] constexpr int patch_bytes() const { return x.taps * y.taps * channel_bytes; }
  // A GPU multiplies 32 bytes of a patch at once.
  [[nodiscard]] constexpr int depth() const { return (patch_bytes() + 31) / 32; }
  [[nodiscard]] constexpr int group_blocks() const { return (target_channels + block - 1) / block; }
  [[nodiscard]] constexpr U64 block_bytes() const { return U64{32} * depth() * block; }
  [[nodiscard]] constexpr int planes() const { return is_graded ? 2 * digits_per_sign : 1; }
  // With room for a vector load at its end.
  [[nodiscard]] constexpr U64 plane_bytes() const {
    return (static_cast<U64>(cells()) * position_bytes() + 191) / 128 * 128;
  }

  // Where a lane of the source lies in a plane.
  [[nodiscard]] constexpr unsigned byte_of(unsigned lane) const {
    const unsigned all = groups * source_channels, area = x.sources * y.sources;
    const unsigned channel = has_source_slabs   ? lane / (32 * area) * 32 + lane % 32
                             : has_sources_last ? lane % all
                                                : lane / area;
    const unsigned position = has_source_slabs   ? lane / 32 % area
                              : has_sources_last ? lane / all
                                                 : lane % area;
    return byte_at(position / y.sources + x.padding, position % y.sources + y.padding,
                   channel + channel / source_channels * (channel_bytes - source_channels));
  }

  [[nodiscard]] constexpr unsigned patch_start(unsigned position, unsigned group) const {
    return byte_at(position / y.targets * x.stride, position % y.targets * y.stride, group * channel_bytes);
  }

  // From the start of a patch to one of its bytes.
  [[nodiscard]] constexpr unsigned patch_offset(unsigned byte) const {
    const unsigned tap = byte / channel_bytes;
    return byte_at(tap / y.taps * x.dilation, tap % y.taps * y.dilation, byte % channel_bytes);
  }

  [[nodiscard]] constexpr int lane_of(int position, int channel) const {
    if (has_target_slabs) return (channel / 32 * positions() + position) * 32 + channel % 32;
    return has_targets_last ? position * channels() + channel : channel * positions() + position;
  }

  // The positions and the blocks that cover a run of the target's lanes.
  [[nodiscard]] constexpr IndexRange positions_of(int first, int count) const {
    if (has_target_slabs) return minor_range(first / 32, count / 32, positions());
    return has_targets_last ? major_range(first, count, channels()) : minor_range(first, count, positions());
  }
  [[nodiscard]] constexpr IndexRange blocks_of(int first, int count) const {
    if (has_target_slabs) return major_range(first, count, 32 * positions());
    const IndexRange own =
        has_targets_last ? minor_range(first, count, channels()) : major_range(first, count, positions());
    const auto block_of = [&](unsigned channel) {
      return static_cast<int>(channel / target_channels * group_blocks() + channel % target_channels / block);
    };
    return {block_of(own.first), block_of(own.end - 1) + 1};
  }

 private:
  [[nodiscard]] constexpr unsigned phases() const { return is_cut && y.targets > 1 ? y.stride : 1; }
  [[nodiscard]] constexpr unsigned phase_cells() const { return (y.extent() + phases() - 1) / phases(); }
  [[nodiscard]] constexpr unsigned cells() const { return x.extent() * phases() * phase_cells(); }
  [[nodiscard]] constexpr unsigned byte_at(unsigned row, unsigned column, unsigned channel) const {
    const unsigned cell = (row * phases() + column % phases()) * phase_cells() + column / phases();
    return is_cut ? (channel / 32 * cells() + cell) * 32 + channel % 32 : cell * position_bytes() + channel;
  }

  static constexpr IndexRange major_range(unsigned first, unsigned count, unsigned pitch) {
    return {static_cast<int>(first / pitch), static_cast<int>((first + count - 1) / pitch + 1)};
  }
  static constexpr IndexRange minor_range(unsigned first, unsigned count, unsigned pitch) {
    if (first % pitch + count > pitch) return {0, static_cast<int>(pitch)};
    return {static_cast<int>(first % pitch), static_cast<int>(first % pitch + count)};
  }
};

// Where the products of one tile go.
struct GemmSums {
  int* sums;
  int* carries;  // null if the accumulator has none
  int carry_factor;
  int shift;  // the low bits that are 0 in every weight
};

}  // namespace ranvier::device

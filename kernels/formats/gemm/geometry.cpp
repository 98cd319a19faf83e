#include "formats/gemm/geometry.hpp"

#include <algorithm>
#include <cmath>

namespace ranvier::kernels {
namespace {

using std::int64_t;

// One side of a kernel, as [x][y][channel] with any pitches.
struct KernelSide {
  std::array<int, 3> sizes;
  std::array<int, 3> pitches;

  // Whether its neurons are numbered with the axes in this order, the fastest first.
  [[nodiscard]] bool is_ordered(const std::array<int, 3>& axes, int64_t neurons) const {
    int64_t pitch = 1;
    for (const int axis : axes) {
      if (sizes[axis] != 1 && pitches[axis] != pitch) return false;
      pitch *= sizes[axis];
    }
    return pitch == neurons;
  }
  [[nodiscard]] bool has_channels_last(int64_t neurons) const { return is_ordered({2, 1, 0}, neurons); }
  [[nodiscard]] bool is_regular(int64_t neurons) const {
    return has_channels_last(neurons) || is_ordered({1, 0, 2}, neurons);
  }
};

KernelSide source_side(const core::Kernel& k) {
  return {{k.x.source_size, k.y.source_size, k.source_channels},
          {k.x.source_pitch, k.y.source_pitch, k.source_pitch}};
}

KernelSide target_side(const core::Kernel& k) {
  return {{k.x.target_size, k.y.target_size, k.target_channels},
          {k.x.target_pitch, k.y.target_pitch, k.target_pitch}};
}

}  // namespace

std::string gemm_misfit(const Program& program, const core::Connection& connection) {
  const core::ImageView& image = program.image;
  if (!program.shard.is_whole()) return "this rank has only a part of the network";
  if (connection.addressing == RANVIER_DENSE_ROWS) return {};
  if (connection.addressing != RANVIER_SHARED_KERNEL) return "it is sparse";
  const core::Kernel& k = connection.kernel;
  const std::uint32_t sources = image.groups[connection.source].size,
                      targets = image.groups[connection.target].size;
  if (!source_side(k).is_regular(sources) || !target_side(k).is_regular(targets))
    return "its channels are neither the first axis nor the last";
  double bytes = k.source_channels + 8.0 * k.groups;
  for (const core::KernelAxis& axis : {k.x, k.y})
    bytes *= std::max<double>(axis.padding + axis.source_size,
                              (axis.target_size - 1.0) * axis.stride + 1.0 * axis.taps * axis.dilation);
  if (bytes > std::min(64.0 * (sources + targets) + 65536, 2e9) || 8.0 * k.rows() > 1e9)
    return "its padding is far larger than its layers";
  return {};
}

GemmShape gemm_shape(const Program& program, const core::Connection& connection, int slices) {
  const core::Group &source = program.image.groups[connection.source],
                    &target = program.image.groups[connection.target];
  const bool has_threads = program.target.has_threads();
  GemmShape shape{.source_channels = static_cast<int>(source.size),
                  .target_channels = static_cast<int>(target.size),
                  .slices = slices,
                  .is_graded = connection.graded != 0 && source.graded != 0};
  if (connection.addressing == RANVIER_SHARED_KERNEL) {
    const core::Kernel& k = connection.kernel;
    const auto axis = [](const core::KernelAxis& a) {
      return device::GemmAxis{a.source_size, a.target_size, a.taps, a.stride, a.padding, a.dilation};
    };
    shape.x = axis(k.x);
    shape.y = axis(k.y);
    // Narrow groups are joined, with weights of 0 between them, until they fill a block.
    int joined = std::clamp((has_threads ? 32 : 16) / k.columns(), 1, k.groups);
    while (k.groups % joined != 0) --joined;
    shape.groups = k.groups / joined;
    shape.source_channels = k.source_channels / shape.groups;
    shape.target_channels = k.target_channels / shape.groups;
    shape.has_sources_last = source_side(k).has_channels_last(source.size) ||
                             program.groups[connection.source].tiling.is_transposed();
    shape.has_targets_last = target_side(k).has_channels_last(target.size) ||
                             program.groups[connection.target].tiling.is_transposed();
    shape.has_source_slabs = program.groups[connection.source].tiling.slabs != 1;
    shape.has_target_slabs = program.groups[connection.target].tiling.slabs != 1;
  }
  shape.channel_bytes = static_cast<int>(round_up(shape.source_channels, has_threads ? 8 : 4));
  // Whole runs of 32 channels are read so much faster that some padding pays.
  if (const auto padded = static_cast<int>(round_up(shape.channel_bytes, 32));
      has_threads && 3 * padded <= 4 * shape.channel_bytes)
    shape.channel_bytes = padded;
  shape.is_cut = has_threads && shape.channel_bytes % 32 == 0;
  // A block's totals stay in registers.
  const int blocks = (shape.target_channels + 127) / 128;
  shape.block =
      has_threads ? 32 : static_cast<int>(round_up((shape.target_channels + blocks - 1) / blocks, 16));
  return shape;
}

double product_cost(const Program& program, const GemmShape& shape, double activity) {
  const double lanes = static_cast<double>(shape.group_blocks()) * shape.block * shape.slices;
  const double planes = shape.is_graded ? 2 : 1;
  if (program.target.has_threads()) {
    constexpr double products_per_instruction = 14;  // the operands' loads bound them
    const double rows = std::max(shape.positions(), 8);
    return planes * rows * shape.groups * lanes * (32.0 * shape.depth() / products_per_instruction + 3);
  }
  const double words = shape.patch_bytes() / 4.0, listed = words * (1 - std::pow(1 - activity, 4));
  const double vectors = std::max(
      words / 16, static_cast<double>(shape.groups == 1 ? shape.x.taps : shape.x.taps * shape.y.taps));
  // A kernel's weights stay in the cache, and a matrix's do not.
  const double per_lane = shape.positions() == 1 ? 1.0 / 3 : 1.0 / 16;
  constexpr double per_position = 64;  // its loop over the listed words ends unpredictably
  return planes * shape.positions() * shape.groups *
         (per_position + 6 * vectors + listed * (2 + lanes * per_lane));
}

}  // namespace ranvier::kernels

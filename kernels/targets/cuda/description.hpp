// A GPU as a target. A worker is a thread block of a persistent kernel. This needs neither a GPU nor CUDA.
#pragma once

#include "core/image_view.hpp"
#include "ir/target.hpp"
#include "support/shard.hpp"

namespace ranvier::kernels {

struct GpuLimits {
  int architecture;  // such as 90
  std::uint32_t multiprocessors;
  std::uint32_t shared_bytes;  // that one block may have
};

// What `ranvier explain` assumes on a machine with no GPU.
constexpr GpuLimits h100_limits{90, 132, 227 << 10};

Target cuda_target(std::uint32_t blocks, std::uint32_t shared_words);

// Chooses the blocks and their shared memory. RANVIER_CUDA_BLOCKS and RANVIER_CUDA_SHARED_KIB override that.
Target cuda_target_for(const core::ImageView& image, Shard shard, const GpuLimits& gpu);

// For one member of a batch. Teams of its blocks each take members in turn.
Target cuda_batch_target(const core::ImageView& image, const GpuLimits& gpu, std::uint32_t members);

}  // namespace ranvier::kernels

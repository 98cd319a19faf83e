#include "targets/cuda/description.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "passes/compilation.hpp"
#include "support/text.hpp"

namespace ranvier::kernels {
namespace {

std::optional<std::uint32_t> from_environment(const char* name, std::uint32_t min, std::uint32_t max) {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), value);
  if (error != std::errc{} || *end != 0 || value < min || value > max) {
    refuse("{} is {}, and must be {}..{}", name, quote(text), min, max);
  }
  return value;
}

}  // namespace

Target cuda_target(std::uint32_t blocks, std::uint32_t shared_words) {
  return {.name = "cuda",
          .workers = blocks,
          .threads = device::most_block_threads,
          .register_words = 32768,  // half of a block's registers
          .shared_words = shared_words,
          .dedicates_workers = true,
          .specializes = true,
          .entry_source = R"(extern "C" __global__ void __launch_bounds__(block_threads, 1)
    ranvier_run_steps(const __grid_constant__ Launch launch) {
  if (launch.steps == 0) return;  // the host is only trying whether the kernel can be launched
  W w{{launch.arguments}, launch, W::workers == 1 ? 0 : static_cast<int>(blockIdx.x)};
  run_steps<Step>(w);
})"};
}

Target cuda_target_for(const core::ImageView& image, Shard shard, const GpuLimits& gpu) {
  // Below this cost, one block finishes a step sooner than several could exchange their spikes.
  constexpr std::uint64_t lone_block_cost = 300'000;
  const std::uint32_t most = std::min<std::uint32_t>(gpu.multiprocessors, device::most_blocks);
  const std::uint32_t free_kib = (gpu.shared_bytes - device::scratch_bytes) / 1024;
  return cuda_target(from_environment("RANVIER_CUDA_BLOCKS", 1, most)
                         .value_or(step_cost(image, shard) < lone_block_cost ? 1 : most),
                     from_environment("RANVIER_CUDA_SHARED_KIB", 0, free_kib).value_or(free_kib) * 256);
}

}  // namespace ranvier::kernels

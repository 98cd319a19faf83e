#include "targets/cuda/description.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>
#include <set>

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

// Below this cost, one block finishes a step sooner than several could exchange their spikes in global
// memory.
constexpr std::uint64_t lone_block_cost = 300'000;

// A cluster's exchange is quicker, and pays if one block would have several lanes for each thread. Learning,
// collectives and full matrices need more than spikes to cross between blocks.
bool suits_cluster(const core::ImageView& image) {
  std::uint64_t neurons = 0;
  for (const core::Group& group : image.groups) neurons += group.size;
  return neurons > 2048 && image.collectives.empty() && image.groups.size() <= 8 &&
         std::ranges::none_of(image.passes,
                              [](const core::Pass& pass) { return pass.hook >= RANVIER_SYNAPSE_PASS; }) &&
         std::ranges::all_of(image.connections, [&](const core::Connection& connection) {
           return image.stored_synapses(connection) == 0 ||
                  (connection.addressing == RANVIER_INDEXED_ROWS && !connection.has_slots());
         });
}

// The state that steps go through. A kernel's sums stay in registers.
std::uint64_t lasting_words(const core::ImageView& image) {
  std::set<std::uint32_t> variables;
  for (const core::Instruction& instruction : image.code) {
    if (core::loads_variable(instruction.op)) variables.insert(instruction.imm);
  }
  for (const core::Connection& connection : image.connections) {
    if (connection.addressing != RANVIER_SHARED_KERNEL) variables.insert(connection.accumulator);
  }
  std::uint64_t words = 0;
  for (const std::uint32_t variable : variables) words += image.variables[variable].words();
  return words;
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
          .entry_source = R"(extern "C" __global__ void RANVIER_CLUSTER __launch_bounds__(block_threads, 1)
    ranvier_run_steps(const __grid_constant__ Launch launch) {
  if (launch.steps == 0) return;  // the host is only trying whether the kernel can be launched
  W w{{launch.arguments}, launch, W::workers == 1 ? 0 : static_cast<int>(blockIdx.x)};
  run_steps<Step>(w);
})"};
}

Target cuda_target_for(const core::ImageView& image, Shard shard, const GpuLimits& gpu) {
  const std::uint32_t most = std::min<std::uint32_t>(gpu.multiprocessors, device::most_blocks);
  const std::uint32_t free_kib = (gpu.shared_bytes - device::scratch_bytes) / 1024;
  const std::uint32_t cluster = gpu.architecture >= 90 && most >= 8 ? 8 : 0;
  const std::uint32_t useful = step_cost(image, shard) >= lone_block_cost                 ? most
                               : cluster != 0 && shard.is_whole() && suits_cluster(image) ? cluster
                                                                                          : 1;
  Target target =
      cuda_target(from_environment("RANVIER_CUDA_BLOCKS", 1, most).value_or(useful),
                  from_environment("RANVIER_CUDA_SHARED_KIB", 0, free_kib).value_or(free_kib) * 256);
  target.cluster_workers = cluster;
  return target;
}

Target cuda_batch_target(const core::ImageView& image, const GpuLimits& gpu, std::uint32_t members) {
  Target target = cuda_target_for(image, {}, gpu);
  target.cluster_workers = 0;
  // A member gets the blocks that hold most of its state in shared memory, and more only if some would be
  // idle.
  std::uint64_t needed = lasting_words(image) * 3 / 2 / std::max(target.shared_words, 1024U) + 1;
  // A few layers cannot be balanced on about as few blocks.
  if (needed > 4 && image.groups.size() <= 16)
    needed = std::max<std::uint64_t>(needed, 2 * image.groups.size());
  if (std::getenv("RANVIER_CUDA_BLOCKS") == nullptr) {
    if (step_cost(image, {}) < lone_block_cost) target.workers = 1;
    // Teams that are a power of two usually divide the members, and so all finish together.
    const std::uint64_t fitting = target.workers / needed;
    const auto teams = static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(needed > 4 ? std::bit_floor(fitting) : fitting, 1, members));
    // Several large teams can also use the multiprocessors that one could not.
    const std::uint32_t blocks = needed > 4 && teams > 1 ? gpu.multiprocessors : target.workers;
    target.workers = std::min(target.workers, blocks / teams);
  }
  // Small members share a multiprocessor, so that each fills the others' waits.
  if (target.workers == 1 && members > gpu.multiprocessors && image.state_words() <= 10'000) {
    target.threads = image.state_words() <= 5000 ? 256 : 512;
    target.register_words = 16 * target.threads;
    target.shares_multiprocessor = true;
  }
  target.entry_source =
      R"(extern "C" __global__ void __launch_bounds__(block_threads, W::shares_multiprocessor ? most_block_threads / block_threads : 1)
    ranvier_run_steps(const __grid_constant__ Launch batch) {
  if (batch.steps == 0) return;
  for (int member = blockIdx.x / W::workers; member < batch.members; member += gridDim.x / W::workers) {
    const Launch launch = batch.of_member(member);
    W w{{launch.arguments}, launch, static_cast<int>(blockIdx.x % W::workers)};
    run_steps<Step>(w);
    sync_worker();
  }
})";
  return target;
}

}  // namespace ranvier::kernels

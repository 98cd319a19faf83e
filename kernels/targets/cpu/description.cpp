#include "targets/cpu/description.hpp"

#include <sched.h>

#include <algorithm>

#include "passes/compilation.hpp"

namespace ranvier::kernels {

Target cpu_target(std::uint32_t threads) {
  return {
      .name = "cpu",
      .workers = threads,
      .entry_source =
          R"(extern "C" __attribute__((visibility("default"))) void ranvier_run_steps(const Launch* launch, int id) {
  W w{{launch->arguments}, *launch, id};
  run_steps<Step>(w);
})"};
}

std::uint32_t usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::uint32_t useful_threads(const core::ImageView& image, Shard shard) {
  constexpr std::uint64_t cost_per_thread = 400'000;  // several times what exchanging spikes costs
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(step_cost(image, shard) / cost_per_thread, 1, usable_processors()));
}

}  // namespace ranvier::kernels

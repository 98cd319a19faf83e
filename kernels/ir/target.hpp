// A target as the passes see it: sizes and abilities. No pass asks which target it is.
#pragma once

#include <cstdint>
#include <string_view>

namespace ranvier::kernels {

struct Target {
  std::string_view name;  // its device code is device/NAME and device/NAME_spikes

  std::uint32_t workers = 1;  // the most that can run at once
  std::uint32_t threads = 1;  // the most in one worker. Several threads need barriers, and can push rows
  std::uint32_t register_words = 0;    // that a worker's threads can keep from step to step, in all
  std::uint32_t shared_words = 0;      // of fast memory that is a worker's own
  std::uint32_t cluster_workers = 0;   // up to so many can write each other's shared memory
  bool shares_multiprocessor = false;  // with other members of a batch, so a worker has fewer registers

  // A large group gets workers to itself, so that each runs one program and reads fewer, longer parts of
  // rows. Otherwise every large group is spread over all workers, which balances a few of them better.
  bool dedicates_workers = false;
  // Stages are inlined and their numbers compiled in. That makes a step of a microsecond faster, and makes
  // every new seed or size compile again.
  bool specializes = false;

  std::string_view entry_source;  // defines ranvier_run_steps, from the generated Config and Step

  [[nodiscard]] bool has_threads() const { return threads > 1; }
};

}  // namespace ranvier::kernels

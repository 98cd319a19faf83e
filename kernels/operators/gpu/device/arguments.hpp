// What the host tells the factory's kernels on a GPU.
#pragma once

#include "support/transfer.hpp"

namespace ranvier::factory {

// Equal calls that need nothing of each other are one launch, with a row of blocks for each.
struct Batch {
  static constexpr int room = 128;

  int elements;
  const int* is_skipped;       // or null
  std::uint64_t values[room];  // each call's arguments, end to end
};

// Feeds, and then taps, follow it in memory. Of the two counters, each kernel reads one and writes the other.
struct Traffic {
  std::uint64_t next_step;
  std::uint64_t step;
  std::uint64_t feeds;
  std::uint64_t taps;
};

}  // namespace ranvier::factory

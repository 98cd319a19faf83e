// What the host tells the factory's kernels on a GPU.
#pragma once

#include "support/transfer.hpp"

namespace ranvier::gpu_operators {

// Independent calls of one kernel are one launch, with a row of blocks for each.
struct Batch {
  static constexpr int capacity = 128;

  int elements;
  const int* is_skipped;           // or null
  std::uint64_t values[capacity];  // each call's arguments, end to end
};

// The header of an array of Transfers: the feeds, and then the probes. begin_step and end_step each read one
// step counter and write the other, so that no block reads what its own launch writes.
struct TransferTable {
  std::uint64_t next_step;
  std::uint64_t step;
  std::uint64_t feeds;
  std::uint64_t probes;
};

}  // namespace ranvier::gpu_operators

// What the driver `counting` shares with the test that loads it.
#pragma once

#include <cstdint>

struct DriverCounts {
  bool has_partial_writes = true;
  // SynMem words, in either direction.
  std::uint64_t words = 0;
};

// What the driver `counting` shares with the test that loads it.
#pragma once

#include <cstdint>

struct DriverCounts {
  bool has_partial_writes = true;
  // SynMem words, in either direction.
  std::uint64_t words = 0;
  // The values of feeds, and the words of taps.
  std::uint64_t row_words = 0;
};

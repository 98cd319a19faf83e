// How the rows of inputs and probes move to and from operators' arrays. NVRTC compiles this file too.
#pragma once

#include <cstdint>

namespace ranvier::operators {

// Rows that enter an array before a step, or leave it after one. Row n belongs to step first + n * every of
// a run, counted from 0. In a step with no row, a feed gives zeros.
struct Transfer {
  [[nodiscard]] constexpr float* row_of(std::uint64_t step) const {
    const bool has_row = step >= first && (step - first) % every == 0 && (step - first) / every < count;
    return has_row ? rows + (step - first) / every * words : nullptr;
  }

  float* array;
  std::uint64_t words;
  float* rows;
  std::uint64_t count;
  std::uint64_t first = 0;
  std::uint64_t every = 1;
};

}  // namespace ranvier::operators

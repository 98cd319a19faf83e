// Which row of a slice's feeds and taps belongs to a step.
#pragma once

#include "core/requests.hpp"

namespace ranvier::core {

// What an input emits in a step, or null if it is silent.
inline const int32_t* fed_row(const Group& input, const Slice& slice, const ranvier_feed& feed,
                              uint64_t step) {
  const uint64_t row = (step - 1) / input.every - rows_due(input.every, slice.steps_done);
  return (step - 1) % input.every == 0 && row < feed.rows ? feed.values + row * input.size : nullptr;
}

// Where a tap records after a step, or null if it does not.
inline int32_t* tapped_row(const Variable& variable, const Slice& slice, const ranvier_tap& tap,
                           uint64_t step) {
  if (step % tap.every != 0) return nullptr;
  return tap.rows + (step / tap.every - slice.steps_done / tap.every - 1) * row_words(variable, tap);
}

}  // namespace ranvier::core

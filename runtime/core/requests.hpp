// What a host may ask of a loaded image. Emulators and boards make the same checks.
#pragma once

#include <ranvier/abi/driver.h>

#include <utility>

#include "core/image_view.hpp"

namespace ranvier::core {

struct Slice {
  uint64_t steps_done = 0;
  uint32_t steps = 0;
  std::span<const ranvier_feed> feeds;
  std::span<const ranvier_tap> taps;
};

// A run of SynMem words, counted from a connection's first.
struct WordRange {
  uint64_t first = 0;
  uint64_t count = 0;

  [[nodiscard]] constexpr uint64_t end() const { return first + count; }
};

// What came of running a slice.
struct Outcome {
  double seconds = 0;  // as in ranvier_run
  uint32_t steps = 0;  // that were taken: all of them, unless one overflowed
  ranvier_overflow overflow{};
};

// The one that a run reports. Either may be none.
constexpr ranvier_overflow first_of(const ranvier_overflow& a, const ranvier_overflow& b) {
  const auto order = [](const ranvier_overflow& each) {
    return std::pair(each.step - 1, uint64_t{each.check} << 32 | each.neuron);
  };
  return order(b) < order(a) ? b : a;
}

// Fills in what a host's request has room for.
inline void answer(ranvier_run& request, const Outcome& outcome) {
  request.seconds = outcome.seconds;
  if (RANVIER_HAS_MEMBER(&request, ranvier_run, overflow)) request.overflow = outcome.overflow;
}

Fault check_variable(const ImageView& image, uint32_t variable);
Fault check_connection(const ImageView& image, uint32_t connection);
Fault check_piece(const ImageView& image, const ranvier_piece& piece);
Fault check_step(uint64_t steps_done);
// Looks at neither the feeds' values nor the taps' rows.
Fault check_slice(const ImageView& image, const Slice& slice);
// The words must be the image's own, but for the fields that may change.
Fault check_words(const ImageView& image, const Connection& connection, const uint64_t* words);

// The 64-bit words that a piece takes in an answer.
constexpr uint64_t piece_words(const ranvier_piece& piece) {
  return piece.kind == RANVIER_VARIABLE_PIECE ? (piece.count + 1) / 2 : piece.count;
}

inline ranvier_piece variable_piece(const ImageView& image, uint32_t variable) {
  return {RANVIER_VARIABLE_PIECE, variable, 0, image.variables[variable].words()};
}

constexpr uint64_t row_words(const Variable& variable, const ranvier_tap& tap) {
  return tap.as_bits != 0 ? (variable.lanes + 31) / 32 : variable.words();
}

// All that a tap records in a slice.
constexpr uint64_t tap_words(const ImageView& image, const Slice& slice, const ranvier_tap& tap) {
  const uint64_t rows = (slice.steps_done + slice.steps) / tap.every - slice.steps_done / tap.every;
  return rows * row_words(image.variables[tap.variable], tap);
}

// Makes a tap's row of a variable's values.
void fill_row(const Variable& variable, const ranvier_tap& tap, const int32_t* values, int32_t* row);

}  // namespace ranvier::core

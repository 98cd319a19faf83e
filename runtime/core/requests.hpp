// What a host may ask of a loaded image, and the checks of those requests that emulators and boards share.
// A *region* (ranvier_piece) is a whole variable or a range of one connection's SynMem words.
#pragma once

#include <ranvier/abi/partial_writes.h>

#include <utility>

#include "core/image_view.hpp"

namespace ranvier::core {

// The steps of one call of a driver, with their input rows (feeds) and their probes (taps).
struct Slice {
  uint64_t steps_done = 0;
  uint32_t steps = 0;
  std::span<const ranvier_feed> feeds;
  std::span<const ranvier_tap> taps;
};

// Consecutive SynMem words, counted from a connection's first. It has the layout of ranvier_word_range.
struct WordRange {
  uint64_t first = 0;
  uint64_t count = 0;

  [[nodiscard]] constexpr uint64_t end() const { return first + count; }
};

static_assert(sizeof(WordRange) == sizeof(ranvier_word_range));

// The result of running a slice.
struct Outcome {
  double seconds = 0;  // as in ranvier_run
  uint32_t steps = 0;  // that were taken: all of them, unless one overflowed
  ranvier_overflow overflow{};
};

// The overflow that a run reports: by step, check and neuron. A step of 0 means no overflow, and sorts last.
constexpr ranvier_overflow first_of(const ranvier_overflow& a, const ranvier_overflow& b) {
  const auto order = [](const ranvier_overflow& each) {
    return std::pair(each.step - 1, uint64_t{each.check} << 32 | each.neuron);
  };
  return order(b) < order(a) ? b : a;
}

// Fills in a request's results. The request of an older host is too short for the overflow.
inline void answer(ranvier_run& request, const Outcome& outcome) {
  request.seconds = outcome.seconds;
  if (RANVIER_HAS_MEMBER(&request, ranvier_run, overflow)) request.overflow = outcome.overflow;
}

Fault check_variable(const ImageView& image, uint32_t variable);
Fault check_connection(const ImageView& image, uint32_t connection);
Fault check_region(const ImageView& image, const ranvier_piece& region);
Fault check_step(uint64_t steps_done);
// Looks at neither the feeds' values nor the taps' rows.
Fault check_slice(const ImageView& image, const Slice& slice);
// Checks a write of a whole connection: only the bits of changeable fields may differ from the image's.
Fault check_words(const ImageView& image, const Connection& connection, const uint64_t* words);
// Checks a partial write's ranges against the rules of <ranvier/abi/partial_writes.h>.
Fault check_ranges(const ImageView& image, const Connection& connection, std::span<const WordRange> ranges);
// Checks a partial write's ranges and its words, in time that grows with the write and not with the image.
Fault check_write(const ImageView& image, const Connection& connection, std::span<const WordRange> ranges,
                  const uint64_t* words);
// Copies a checked partial write into all of a connection's words, and so into each copy of a shared kernel.
void apply_write(const ImageView& image, const Connection& connection, std::span<const WordRange> ranges,
                 const uint64_t* words, uint64_t* connection_words);

// The words that a partial write may name: all, or the first core's copy of a shared kernel.
inline uint64_t distinct_words(const ImageView& image, const Connection& connection) {
  return connection.addressing == RANVIER_SHARED_KERNEL ? image.segments[connection.segments.first].words
                                                        : connection.words;
}

constexpr uint64_t total_words(std::span<const WordRange> ranges) {
  uint64_t words = 0;
  for (const WordRange& range : ranges) words += range.count;
  return words;
}

inline uint32_t index_of(const ImageView& image, const Connection& connection) {
  return static_cast<uint32_t>(&connection - image.connections.data());
}

// The 64-bit words that a region takes in an answer.
constexpr uint64_t region_words(const ranvier_piece& region) {
  return region.kind == RANVIER_VARIABLE_PIECE ? (region.count + 1) / 2 : region.count;
}

inline ranvier_piece variable_region(const ImageView& image, uint32_t variable) {
  return {RANVIER_VARIABLE_PIECE, variable, 0, image.variables[variable].words()};
}

inline ranvier_piece connection_region(const ImageView& image, const Connection& connection) {
  return {RANVIER_SYNMEM_PIECE, index_of(image, connection), 0, connection.words};
}

// The 32-bit words that a tap records after one step.
constexpr uint64_t row_words(const Variable& variable, const ranvier_tap& tap) {
  return tap.as_bits != 0 ? (variable.lanes + 31) / 32 : variable.words();
}

// The 32-bit words that a tap records in a slice.
constexpr uint64_t tap_words(const ImageView& image, const Slice& slice, const ranvier_tap& tap) {
  const uint64_t rows = (slice.steps_done + slice.steps) / tap.every - slice.steps_done / tap.every;
  return rows * row_words(image.variables[tap.variable], tap);
}

// Makes a tap's row of a variable's values.
void fill_row(const Variable& variable, const ranvier_tap& tap, const int32_t* values, int32_t* row);

}  // namespace ranvier::core

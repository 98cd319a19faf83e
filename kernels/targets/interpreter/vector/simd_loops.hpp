// The vector interpreter's inner loops. They are compiled for several widths of vector, and no width changes
// a result. Every array that they get must be padded.
#pragma once

#include "targets/interpreter/vector/operation.hpp"

namespace ranvier::kernels {

struct SimdLoops {
  // Runs operations on all of the frame's block, which it uses up.
  void (*run)(const Operation* operations, Frame& frame);
  // Gives the frame's block a draw for each of four steps, a pitch apart.
  void (*draw_four)(const Frame& frame, int number, int* out, std::size_t pitch);
  // Writes the numbers of a block's four axes, a pitch apart and in whole vectors.
  void (*write_numbers)(const LaneBlock& block, std::uint32_t* out, std::size_t pitch);
  // Lists the places of the values that are not 0, and returns the end of the list.
  std::uint32_t* (*list_nonzero)(const int* values, int count, std::uint32_t* list);
  // Lists the synapses of a run whose delay d has bit d % 32 of the mask, and their source beside each.
  // Returns how many they are.
  int (*list_arrivals)(const Plane& delays, std::uint32_t first, int count, int mask, std::uint32_t source,
                       std::uint32_t* synapses, std::uint32_t* sources);
  // Whether each value fits so many bits, with the sign.
  bool (*all_fit)(const int* values, int count, int bits);
  // How many bits are set in both.
  int (*count_common_bits)(const core::U64* a, const core::U64* b, std::uint32_t words);
  // Writes the totals of so many columns, in 32 bits and in whole strips.
  void (*sum_rows)(const RowList& list, int columns, int* totals);
  // These two add to sums of the shortest delay. The first has terms for consecutive targets.
  void (*add_run)(Sums to, std::uint32_t target, const int* terms, int count);
  // Term [row][column] goes to the target `row + column * target_pitch`. The terms have whole strips of rows.
  void (*add_transposed)(Sums to, std::uint32_t target, std::uint32_t target_pitch, const int* terms,
                         int rows, int columns, int row_pitch);
};

extern const SimdLoops baseline_loops, avx2_loops, avx512_loops;

}  // namespace ranvier::kernels

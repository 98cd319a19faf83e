// Finds whether a connection suits bit_columns, and measures its columns.
#pragma once

#include "ir/program.hpp"

namespace ranvier::kernels {

struct ColumnShape {
  std::uint32_t sources, targets;
  std::uint64_t synapses;
  std::uint32_t widest_words = 0;  // of 64 bits, that cover any one target's sources
  std::uint32_t longest = 0;       // of the columns
  std::uint32_t blocks = 1;        // see Traits::diagonal_blocks
  bool repeats_pairs = false;
};

// Why the connection's programs and delays rule the format out, or null. It looks at no synapse.
const char* refuse_bit_columns(const Program& program, const core::Connection& connection);

ColumnShape measure_columns(const core::ImageView& image, const core::Connection& connection);

}  // namespace ranvier::kernels

// Finds the connections that are kept by target, with a bit for each source: device/cpu_bit_columns.hpp.
#pragma once

#include <optional>

#include "codegen/shard_view.hpp"
#include "device/launch.hpp"

namespace ranvier::kernels {

// On a GPU, so many tiles in a row have their synapses from one run of sources.
struct Span {
  std::uint32_t sources = 0;  // 0 if the connection cannot lie that way
  std::uint32_t sharers = 0;
};

struct ColumnShape {
  // The 64-bit words that cover any one target's sources on a CPU, or 0 if too few of their bits would be
  // used.
  [[nodiscard]] std::uint32_t cpu_words() const;
  [[nodiscard]] Span gpu_span(const device::Tiling& tiling) const;

  std::uint32_t sources, targets;
  std::uint64_t synapses;
  std::uint32_t widest_words = 0;
  std::uint32_t longest = 0;  // of the columns
  std::uint32_t blocks = 1;   // both sides fall into so many equal runs, and no synapse leaves its own
};

// Nothing unless the weights are bits that learn only by column.
std::optional<ColumnShape> column_shape(const ShardView& image, const core::Connection& connection);

}  // namespace ranvier::kernels

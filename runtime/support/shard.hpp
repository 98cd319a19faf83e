// The local ranges of a shard's groups (support/shards.h). A whole network has none.
#pragma once

#include "support/shards.h"

#include <algorithm>
#include <cstdint>
#include <span>

namespace ranvier {

struct Shard {
  std::span<const ranvier_local_range> ranges;

  [[nodiscard]] bool is_whole() const { return ranges.empty(); }
  [[nodiscard]] bool is(std::uint32_t group, ranvier_range_kind kind) const {
    return (is_whole() ? std::uint32_t{RANVIER_LOCAL_RANGE} : ranges[group].kind) == kind;
  }
  [[nodiscard]] bool has(ranvier_range_kind kind) const {
    return std::ranges::count(ranges, kind, &ranvier_local_range::kind) != 0;
  }
  [[nodiscard]] std::uint32_t first_neuron(std::uint32_t group) const {
    return is_whole() ? 0 : ranges[group].first;
  }
};

}  // namespace ranvier

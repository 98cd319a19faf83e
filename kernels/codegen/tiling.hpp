// Divides an image's groups among workers, by what they cost.
#pragma once

#include <vector>

#include "codegen/shard_view.hpp"
#include "device/launch.hpp"

namespace ranvier::kernels {

struct Hardware {
  std::uint32_t workers = 1;
  bool is_gpu = false;
  std::uint32_t resident_words = 0;  // that each worker can keep in memory of its own
};

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// About how many instructions a step takes, if neurons fire in one step of a few hundred.
std::uint64_t step_cost(const ShardView& image);

// A GPU gives a large group workers of its own, so that each runs one program and reads fewer, longer pieces
// of rows. A CPU spreads it over all, which balances few workers better. A group's tile divides its grain, or
// is a multiple of it. Ids are left at 0.
std::vector<device::Tiling> tile_groups(const ShardView& image, const Hardware& hardware,
                                        const std::vector<bool>& is_copied,
                                        const std::vector<std::uint32_t>& grains);

}  // namespace ranvier::kernels

// What a collective computes.
#pragma once

#include <algorithm>

#include "core/image_view.hpp"

namespace ranvier::reference {

// The k-th largest rank, found bit by bit so that no memory is needed. 0 if fewer than k lanes take part.
template <class Rank>
core::U64 kth_largest(std::uint32_t count, std::uint32_t k, Rank rank) {
  core::U64 found = 0;
  if (k == 1) {
    for (std::uint32_t i = 0; i < count; ++i) found = std::max(found, rank(i));
    return found;
  }
  for (core::U64 bit = core::U64{1} << 63; bit != 0; bit >>= 1) {
    std::uint32_t reaching = 0;
    for (std::uint32_t i = 0; i < count; ++i) reaching += rank(i) >= (found | bit) ? 1 : 0;
    if (reaching >= k) found |= bit;
  }
  return found;
}

// `state` holds each variable at its offset.
inline void combine(const core::ImageView& image, const core::Collective& collective, std::int32_t* state) {
  const auto values = [&](std::uint32_t variable) { return state + image.variables[variable].offset; };
  const std::uint32_t length = collective.block;
  for (std::uint32_t first = 0; first < image.variables[collective.key].lanes; first += length) {
    const std::int32_t* key = values(collective.key) + first;
    std::int32_t* result = values(collective.result) + first;
    if (collective.mask != core::none) {
      const std::int32_t* mask = values(collective.mask) + first;
      const auto rank = [&](std::uint32_t i) {
        return mask[i] == 0
                   ? 0
                   : core::rank_key(key[i], static_cast<int>(i), collective.op == RANVIER_OP_TOP_LAST);
      };
      const core::U64 least = std::max(kth_largest(length, collective.k, rank), core::U64{1});
      for (std::uint32_t i = 0; i < length; ++i) result[i] = rank(i) >= least ? 1 : 0;
      continue;
    }
    std::int32_t total = key[0];
    for (std::uint32_t i = 1; i < length; ++i) {
      if (collective.op == RANVIER_OP_BLOCK_SUM) total = core::add(total, key[i]);
      if (collective.op == RANVIER_OP_BLOCK_MIN) total = std::min(total, key[i]);
      if (collective.op == RANVIER_OP_BLOCK_MAX) total = std::max(total, key[i]);
    }
    std::fill_n(result, length, total);
  }
}

}  // namespace ranvier::reference

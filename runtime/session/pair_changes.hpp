// Compares two lists of a field's synapses, between which rewiring may have removed and made some.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

namespace ranvier {

// The lists hold post, pre and a word for each synapse, by post and then pre. Calls visit(post, pre, before,
// after) wherever the words differ. A pair's synapses are matched in order, and an absent one counts as 0.
template <class Visit>
void for_each_changed_synapse(std::span<const std::int32_t> before, std::span<const std::int32_t> after,
                              Visit visit) {
  const auto next_pair = [](std::span<const std::int32_t> list) {
    return list.empty() ? std::pair(INT32_MAX, 0) : std::pair(list[0], list[1]);
  };
  while (!before.empty() || !after.empty()) {
    const std::pair pair = std::min(next_pair(before), next_pair(after));
    const auto take = [&](std::span<const std::int32_t>& list) {
      return next_pair(list) == pair ? std::exchange(list, list.subspan(3))[2] : 0;
    };
    const std::int32_t was = take(before);
    if (const std::int32_t is = take(after); was != is) visit(pair.first, pair.second, was, is);
  }
}

}  // namespace ranvier

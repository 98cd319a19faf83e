#include "targets/interpreter/vector/collectives.hpp"

#include <algorithm>
#include <numeric>

namespace ranvier::kernels {
namespace {

int fold(std::uint32_t op, std::span<const int> keys) {
  const auto with = [&](auto join) { return std::accumulate(keys.begin() + 1, keys.end(), keys[0], join); };
  if (op == RANVIER_OP_BLOCK_SUM) return with([](int a, int b) { return core::add(a, b); });
  if (op == RANVIER_OP_BLOCK_MIN) return with([](int a, int b) { return core::min(a, b); });
  return with([](int a, int b) { return core::max(a, b); });
}

void combine_blocks(LaneContext& context, const core::Collective& collective) {
  const auto values = [&](std::uint32_t variable) { return context.values(variable).data(); };
  std::vector<core::U64>& ranks = context.ranks;
  const std::uint32_t length = collective.block;
  const bool ties_to_last = collective.op == RANVIER_OP_TOP_LAST;
  if (collective.mask != core::none && ranks.size() < length) ranks.resize(length);
  for (std::uint32_t first = 0; first < context.image.variables[collective.key].words(); first += length) {
    const int* const keys = values(collective.key) + first;
    int* const results = values(collective.result) + first;
    if (collective.mask == core::none) {
      std::fill_n(results, length, fold(collective.op, {keys, length}));
      continue;
    }
    const int* const mask = values(collective.mask) + first;
    auto end = ranks.begin();
    for (std::uint32_t i = 0; i < length; ++i) {
      *end = core::rank_key(keys[i], static_cast<int>(i), ties_to_last);
      end += mask[i] != 0 ? 1 : 0;
    }
    const auto last = ranks.begin() + std::min<std::ptrdiff_t>(collective.k, end - ranks.begin());
    if (collective.k == 1 && last != end) {
      ranks[0] = *std::max_element(ranks.begin(), end);
    } else {
      std::nth_element(ranks.begin(), last, end, std::greater());
    }
    std::fill_n(results, length, 0);
    for (const core::U64 rank : std::span(ranks.begin(), last)) {
      const auto order = static_cast<std::uint32_t>(rank);
      results[ties_to_last ? order - 1 : INT_MAX - order] = 1;
    }
  }
}

}  // namespace

void combine(LaneContext& context, const core::Phase& phase) {
  for (const core::Collective& collective : core::slice(context.image.collectives, phase.collectives))
    combine_blocks(context, collective);
}

}  // namespace ranvier::kernels

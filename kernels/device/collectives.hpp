// Reductions: sums, minima, maxima and top-k over runs of a population's neurons.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

enum class Join : unsigned char { sum, min, max, top_first, top_last };

struct Collective {
  Join join;
  int length;
  int k;
};

// An XOR with this mask lets an unsigned maximum stand for a signed maximum or minimum.
constexpr unsigned order_mask(Join join) {
  return join == Join::sum ? 0 : join == Join::max ? 0x80000000U : 0x7fffffffU;
}

template <class Members, class Term>
U64 join_all(const Members team, const Collective how, int count, Term term) {
  if (how.k == 0) {
    unsigned own = 0;
    team.each(count, [&](int i) {
      const auto value = static_cast<unsigned>(term(i));
      own = how.join == Join::sum ? own + value : own < value ? value : own;
    });
    return how.join == Join::sum ? team.sum(own) : team.largest(own);
  }
  U64 own = 0;
  team.each(count, [&](int i) {
    const U64 value = term(i);
    own = own < value ? value : own;
  });
  return team.largest(own);
}

// The lowest rank that wins, found bit by bit.
template <class Members, class Rank>
U64 kth_largest(const Members team, const Collective how, Rank rank) {
  U64 found = 0;
  for (U64 bit = U64{1} << 63; bit != 0; bit >>= 1) {
    unsigned reaching = 0;
    team.each(how.length, [&](int i) { reaching += rank(i) >= (found | bit) ? 1 : 0; });
    if (team.sum(reaching) >= static_cast<U64>(how.k)) found |= bit;
  }
  return found;
}

// The term that element i of the arrays contributes. `place` is its index within its run.
inline U64 term_of(const Collective how, const int* keys, const int* masks, int i, int place) {
  if (how.k == 0) return static_cast<unsigned>(keys[i]) ^ order_mask(how.join);
  const U64 rank = core::rank_key(keys[i], place, how.join == Join::top_last);
  return rank & (U64{0} - (masks[i] != 0 ? 1 : 0));
}

inline int result_of(const Collective how, U64 joined, U64 term) {
  if (how.k == 0) return static_cast<int>(static_cast<unsigned>(joined) ^ order_mask(how.join));
  return term >= (joined == 0 ? 1 : joined) ? 1 : 0;
}

// The arrays begin at the tile's first neuron. If a run spans several tiles, each of them reads all of its
// keys and computes the result for itself.
template <Collective How>
inline __attribute__((always_inline)) void combine(const auto& w, const Tile tile, int first_thread,
                                                   const int* keys, const int* masks, int* results) {
  const int lead = tile.first % How.length;
  parallel_for_runs(
      w, (lead + tile.count - 1) / How.length + 1, How.length, first_thread, [&](int run, auto team) {
        const int start = run * How.length - lead;
        const auto term = [&](int place) { return term_of(How, keys, masks, start + place, place); };
        const U64 joined = How.k > 1 ? kth_largest(team, How, term) : join_all(team, How, How.length, term);
        const int own = max(start, 0);
        team.each(min(start + How.length, tile.count) - own,
                  [&](int i) { results[own + i] = result_of(How, joined, term(own - start + i)); });
      });
}

// A sum, an extreme or an arg-max over a whole population needs no grid barrier: each tile publishes its
// partial result on a cache line, tagged with the step, and polls the others'.
template <Collective How>
inline __attribute__((always_inline)) void combine_partials(const auto& w, const Tiling tiling,
                                                            const Tile tile, int first_thread,
                                                            const int* keys, const int* masks, int* results,
                                                            U64 partials) {
  U64* lines = w.template at<U64>(partials) + w.parity() * tiling.tiles * line_words;
  parallel_for_runs(w, 1, tiling.tile, first_thread, [&](int, auto team) {
    const auto term = [&](int i) { return term_of(How, keys, masks, i, tile.first + i); };
    const U64 part = join_all(team, How, tile.count, term);
    if (team.leads()) {
      publish(w, lines + tile.index * line_words, static_cast<unsigned>(part >> 32));
      publish(w, lines + tile.index * line_words + 1, static_cast<unsigned>(part));
    }
    const U64 joined =
        join_all(team, How, tiling.tiles, [&](int i) { return await_pair(w, lines + i * line_words); });
    team.each(tile.count, [&](int i) { results[i] = result_of(How, joined, term(i)); });
  });
}

}  // namespace ranvier::device

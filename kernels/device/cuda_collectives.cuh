// Faster reductions for a thread block, with the results of collectives.hpp.
#pragma once

#include "device/collectives.hpp"
#include "device/cuda_spikes.cuh"

namespace ranvier::device {

// The k-th largest of the contenders in scratch memory, which every thread can already see. One warp ranks
// each.
__forceinline__ U64 kth_contender(Scratch& scratch, int count, int k) {
  const Team<32> warp{thread() % 32};
#pragma unroll 1
  for (int own = thread() / 32; own < count; own += warp_count) {
    const U64 rank = scratch.contenders[own];
    int above = 0;
#pragma unroll 1
    for (int i = warp.lane; i < count; i += 32) {
      const U64 other = scratch.contenders[i];
      above += other > rank || (other == rank && i < own) ? 1 : 0;
    }
    if (warp.sum(above) == k - 1 && warp.leads()) scratch.kth_contender = rank;
  }
  __syncthreads();
  return scratch.kth_contender;
}

// The lowest rank that wins. The k-th largest of the maxima of small groups of threads is a bar that few
// ranks reach, and only those are compared. each_rank(visit) visits this thread's.
template <class EachRank>
__forceinline__ U64 select_kth(Scratch& scratch, const Collective how, EachRank each_rank) {
  const int active = min(how.length, block_threads);
  const int most = active / (how.k + how.k / 2);
  const int members = most >= 32 ? 32 : most >= 16 ? 16 : most >= 8 ? 8 : most >= 4 ? 4 : most >= 2 ? 2 : 1;
  const int groups = (active + members - 1) / members;
  if (groups <= 256 && how.k <= groups) {
    U64 best = 0;
    each_rank([&](U64 rank) { best = max(best, rank); });
    if (members == 32) best = Team<32>{}.largest(best);
    for (int distance = members % 32 / 2; distance != 0; distance /= 2)
      best = max(best, __shfl_xor_sync(all_lanes, best, distance));
    if (thread() % members == 0) scratch.contenders[thread() / members] = best;
    __syncthreads();
    if (thread() == 0) scratch.contender_count = 0;
    const U64 bar = max(kth_contender(scratch, groups, how.k), U64{1});
    each_rank([&](U64 rank) {
      if (rank < bar) return;
      if (const unsigned place = count_up(scratch.contender_count); place < contender_room)
        scratch.contenders[place] = rank;
    });
    __syncthreads();
    const int count = static_cast<int>(scratch.contender_count);
    if (count <= how.k) return bar;
    if (count <= contender_room) return kth_contender(scratch, count, how.k);
  }
  U64 found = 0;
#pragma unroll 1
  for (U64 bit = U64{1} << 63; bit != 0; bit >>= 1) {
    unsigned reaching = 0;
    each_rank([&](U64 rank) { reaching += rank >= (found | bit) ? 1 : 0; });
    if (Team<block_threads>{thread(), &scratch}.sum(reaching) >= how.k) found |= bit;
  }
  return found;
}

template <class Rank>
__forceinline__ U64 kth_largest(const Team<block_threads> team, const Collective how, Rank rank) {
  return select_kth(*team.scratch, how,
                    [&](auto visit) { team.each(how.length, [&](int i) { visit(rank(i)); }); });
}

// A reduction over a run of a few whole tiles needs no grid barrier: each tile publishes words tagged with
// the step, and polls those of its run. For a top-k a word holds one lane's key, and otherwise one warp's
// partial result.
constexpr unsigned barred_bit = 1U << 30;  // flipped in the tag of a lane that may not win

__forceinline__ U64* published_words(const auto& w, const Collective how, const Tiling tiling, U64 partials,
                                     int lane) {
  const int lanes_per_word = how.k == 0 ? 32 : 1;
  return w.template at<U64>(partials) + (w.parity() * tiling.tiles * tiling.tile + lane) / lanes_per_word;
}

// A thread reads only its own lanes.
template <Collective How>
__forceinline__ void publish_keys(const auto& w, const Tiling tiling, const Tile tile, int first_thread,
                                  const int* keys, const int* masks, U64 partials) {
  for (int i = rank(first_thread); i < (tile.count + 31) / 32 * 32; i += block_threads) {
    U64* word = published_words(w, How, tiling, partials, tile.first + i);
    if constexpr (How.k == 0) {
      const Team<32> warp{thread() % 32};
      const U64 part = join_all(warp, How, min(32, tile.count - i / 32 * 32),
                                [&](int) { return term_of(How, keys, masks, i, 0); });
      if (warp.leads()) publish(w, word, static_cast<unsigned>(part));
    } else {
      const U64 tagged = w.tagged(keys[i]) ^ U64 { masks[i] != 0 ? 0 : barred_bit } << 32;
      asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(word), "l"(tagged));
    }
  }
}

template <Collective How>
struct PublishedKeys {
  static constexpr int rounds = How.k == 0 ? 1 : (How.length + block_threads - 1) / block_threads;

  const U64* words;
  U64 own_words[rounds];  // this thread's ranks in a top-k; otherwise its first word, which may be stale
};

// For a top-k this waits for every key. Otherwise it only starts a load, which can arrive while a top-k of
// the same phase is selected.
template <Collective How>
__forceinline__ PublishedKeys<How> fetch_keys(const auto& w, const Tiling tiling, const Tile tile,
                                              int first_thread, U64 partials) {
  PublishedKeys<How> published{
      published_words(w, How, tiling, partials, tile.first - tile.first % How.length), {}};
  if (How.k == 0 && rank(first_thread) < tiling.tile && thread() % 32 * 32 < How.length)
    published.own_words[0] = peek(published.words + thread() % 32);
  for (bool is_waiting = How.k != 0; is_waiting;) {
    is_waiting = false;
#pragma unroll
    for (int round = 0; round < published.rounds; ++round) {
      const int place = round * block_threads + thread();
      if (How.length % block_threads != 0 && place >= How.length) break;
      const U64 word = peek(published.words + place);
      const unsigned difference = static_cast<unsigned>(word >> 32) ^ w.tag();
      is_waiting |= (difference & ~barred_bit) != 0;
      published.own_words[round] =
          difference != 0 ? 0 : core::rank_key(static_cast<int>(word), place, How.join == Join::top_last);
    }
  }
  return published;
}

template <Collective How>
__forceinline__ void combine_keys(const auto& w, const PublishedKeys<How> published, const Tile tile,
                                  int first_thread, const int* keys, const int* masks, int* results) {
  U64 joined = 0;
  if constexpr (How.k == 0) {
    if (rank(first_thread) / 32 * 32 >= tile.count)
      return;  // a warp that publishes nothing could fall behind
    joined = join_all(Team<32>{thread() % 32}, How, (How.length + 31) / 32, [&](int i) {
      return i < 32 && w.is_fresh(published.own_words[0]) ? static_cast<int>(published.own_words[0])
                                                          : await(w, published.words + i);
    });
  } else {
    joined = select_kth(scratch_of(w), How, [&](auto visit) {
#pragma unroll
      for (const U64 own : published.own_words) visit(own);
    });
  }
  for (int i = rank(first_thread); i < tile.count; i += block_threads)
    results[i] = result_of(How, joined, term_of(How, keys, masks, i, tile.first % How.length + i));
}

}  // namespace ranvier::device

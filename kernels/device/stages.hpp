// The parts of a step that no program changes, written once for both kinds of worker.
#pragma once

#include "device/cpu.hpp"

namespace ranvier::device {

// The row that an input emits in this step, or null.
inline const int* input_row(const Worker& w, int group, int size, unsigned every) {
  const Port& port = w.launch.ports[group];
  const U64 row = (w.step - 1) / every - port.rows_before;
  return (w.step - 1) % every == 0 && row < port.rows ? port.feed + row * size : nullptr;
}

// The element of a DA's ring that is due `delay` steps after the next step, whose element is `next`.
constexpr int ring_element(int next, int delay, int width) {
  return next + delay - (next + delay >= width ? width : 0);
}

enum class Join : unsigned char { sum, min, max, top_first, top_last };

struct Collective {
  Join join;
  int length;
  int k;
};

// The lowest rank that wins. It is found bit by bit, unless it is the largest.
template <class Members, class Rank>
U64 least_winning_rank(const Members team, const Collective how, Rank rank) {
  U64 found = 0;
  if (how.k == 1) {
    team.each_overlapping(how.length, [&](int i) { found = found < rank(i) ? rank(i) : found; });
    found = team.largest(found);
  }
  for (U64 bit = U64{1} << 63; how.k != 1 && bit != 0; bit >>= 1) {
    U64 reaching = 0;
    team.each_overlapping(how.length, [&](int i) { reaching += rank(i) >= (found | bit) ? 1 : 0; });
    if (team.sum(reaching) >= static_cast<U64>(how.k)) found |= bit;
  }
  return found == 0 ? 1 : found;
}

template <class Members>
int total_of(const Members team, const Collective how, const int* keys) {
  // Turns the order of keys into the order of unsigned numbers, or into its opposite.
  const unsigned turn = how.join == Join::sum ? 0 : how.join == Join::max ? 0x80000000U : 0x7fffffffU;
  unsigned own = 0;
  team.each_overlapping(how.length, [&](int i) {
    const unsigned key = static_cast<unsigned>(keys[i]) ^ turn;
    own = how.join == Join::sum ? own + key : own < key ? key : own;
  });
  return static_cast<int>((how.join == Join::sum ? team.sum(own) : team.largest(own)) ^ turn);
}

// The arrays begin at the tile's first neuron. Where a run reaches into other tiles, so do keys and masks,
// and each of those tiles works it out for itself.
inline __attribute__((always_inline)) void combine(const Tile tile, const Collective how, const int* keys,
                                                   const int* masks, int* results) {
  const int lead = tile.first % how.length;
  const int runs = tile.count == 0 ? 0 : (lead + tile.count - 1) / how.length + 1;
  share_runs(runs, how.length, [&](int run, auto team) {
    const int start = run * how.length - lead;
    const int own_start = core::greater(start, 0);
    const int own_count = core::lesser(start + how.length, tile.count) - own_start;
    if (how.k == 0) {
      const int total = total_of(team, how, keys + start);
      team.each(own_count, [&](int i) { results[own_start + i] = total; });
      return;
    }
    const auto rank = [&](int i) {
      const U64 ranked = core::rank_key(keys[start + i], i, how.join == Join::top_last);
      return masks[start + i] != 0 ? ranked : 0;
    };
    const U64 least = least_winning_rank(team, how, rank);
    team.each(own_count,
              [&](int i) { results[own_start + i] = rank(own_start - start + i) >= least ? 1 : 0; });
  });
}

// Variables of sources are written by the source's worker and read by the targets', which meet only when they
// change turns. Every worker makes these calls at the same points.
inline void take_turn(Worker& w, bool writes) {
  if (writes ? w.sources_read : w.sources_written) {
    sync_all_workers(w);
    w.sources_read = w.sources_written = false;
  }
  (writes ? w.sources_written : w.sources_read) = true;
}

inline void record(const Worker& w, int first_tap, int end_tap) {
  for (int index = first_tap; index < end_tap; ++index) {
    const Tap tap = w.launch.taps[index];
    const Home& home = tap.home;
    const Tile tile = tile_of(w, home.tiling);
    if (tile.count == 0 || (tap.every != 1 && w.step % tap.every != 0)) continue;
    const U64 row =
        (tap.every == 1 ? w.step - w.launch.origin : w.step / tap.every - w.launch.origin / tap.every) - 1;
    const int* values =
        home.resident >= 0 ? resident + home.resident : w.launch.state + home.offset + tile.first;
    const U64 pitch = home.resident >= 0 ? home.tiling.tile : home.tiling.size;
    if (tap.as_bits != 0) {
      int* words = tap.rows + row * raster_words(home.tiling.size) + tile.first / 32;
      each_nonzero_mask(values, tile.count,
                        [&](int word, unsigned bits) { words[word] = static_cast<int>(bits); });
      continue;
    }
    for (int element = 0; element < home.width; ++element) {
      int* out = tap.rows + (row * home.width + element) * home.tiling.size + tile.first;
      whole_worker().each(tile.count, [&](int i) { out[i] = values[element * pitch + i]; });
    }
  }
}

inline void move_resident(const Worker& w, const Home home, bool inward) {
  const Tile tile = tile_of(w, home.tiling);
  whole_worker().each(tile.count * home.width, [&](int i) {
    const int element = i / tile.count;
    const int lane = i % tile.count;
    int& near = resident[home.resident + element * home.tiling.tile + lane];
    int& far = w.launch.state[home.offset + static_cast<U64>(element) * home.tiling.size + tile.first + lane];
    (inward ? near : far) = inward ? far : near;
  });
}

// The generator defines these two.
void move_all_resident(const Worker& w, bool inward);
void step(Worker& w);

inline void run_worker(Worker& w) {
  move_all_resident(w, true);
  sync_worker();
  for (int i = 1; i <= w.launch.steps; ++i) {
    w.step = w.launch.steps_done + i;
    step(w);
    record(w, w.launch.group_taps, w.launch.all_taps);
  }
  move_all_resident(w, false);
}

}  // namespace ranvier::device

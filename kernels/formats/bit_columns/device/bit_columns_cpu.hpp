// Device code of bit_columns on a CPU. Each target has a bit for every source in its own span of sources, so
// a population count adds 64 synapses at once.
#pragma once

#include "device/cpu.hpp"

namespace ranvier::device {

template <int Words>
struct BitColumns {
  int sources;
  const unsigned* starts;        // of each target's synapses
  const unsigned* first_words;   // of its span
  const unsigned short* places;  // of each synapse's source, in that span
  U64* bits;
  U64* spike_mask;  // this worker's: a bit for each source that has spiked in this step
  int* is_fresh;    // for each tile: whether its bits follow from the fields. The host clears it

  [[nodiscard]] int ordinal(Tile /*tile*/, int /*source*/, U64 /*at*/) const { return 0; }

  // The list may hold spikes of other groups too.
  template <class List>
  void mark_spikes(Tile /*tile*/, const List& spikes, int first_id) const {
    for (int k = 0; k < spikes.count; ++k) {
      const auto source = static_cast<unsigned>(spikes.id(k) - first_id);
      if (source < static_cast<unsigned>(sources)) spike_mask[source / 64] |= U64{1} << source % 64;
    }
  }

  // Adds the marked spikes to each target's sum, and clears the mask.
  void count(const Tile tile, int* sums) const {
    const int mask_words = (sources + 63) / 64;
    U64 any_spike = 0;
    for (int word = 0; word < mask_words; ++word) any_spike |= spike_mask[word];
    for (int i = 0; any_spike != 0 && i < tile.count; ++i) {
      const U64* column = bits_of(tile.first + i);
      const U64* spikes = spike_mask + first_words[tile.first + i];
      U64 total = 0;
      for (int word = 0; word < Words; ++word) total += __builtin_popcountll(column[word] & spikes[word]);
      accumulate(0, sums + i, static_cast<int>(total));
    }
    __builtin_memset(spike_mask, 0, sizeof(U64) * mask_words);
  }

  template <class Weight, class Body>
  void for_columns(auto& /*w*/, const Tile tile, const int* tile_flags, Weight weight, Body body) const {
    each_flagged(tile_flags, tile.count, [&](int i) {
      each_synapse(tile.first + i, [&](int source, U64 at) {
        const int before = weight(source, tile.first + i, i, at);
        body(source, tile.first + i, i, at);
        if (__builtin_expect(weight(source, tile.first + i, i, at) != before, 0))
          bits_of(tile.first + i)[places[at] / 64] ^= U64{1} << places[at] % 64;
      });
    });
  }

  template <class Weight>
  void refresh(const Tile tile, Weight weight) const {
    if (is_fresh[tile.index] != 0) return;
    __builtin_memset(bits_of(tile.first), 0, sizeof(U64) * Words * tile.count);
    for (int i = 0; i < tile.count; ++i) {
      each_synapse(tile.first + i, [&](int source, U64 at) {
        bits_of(tile.first + i)[places[at] / 64] |= static_cast<U64>(weight(source, tile.first + i, i, at))
                                                    << places[at] % 64;
      });
    }
    is_fresh[tile.index] = 1;
  }

 private:
  [[nodiscard]] U64* bits_of(int target) const { return bits + static_cast<U64>(target) * Words; }

  template <class Visit>
  RANVIER_LANEWISE void each_synapse(int target, Visit visit) const {
    const auto first_source = static_cast<int>(first_words[target] * 64);
    for (U64 at = starts[target], end = starts[target + 1]; at != end; ++at)
      visit(first_source + places[at], at);
  }
};

}  // namespace ranvier::device

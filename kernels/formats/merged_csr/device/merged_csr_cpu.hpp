// Device code of merged_csr on a CPU, where every thread pulls its own part of each spike's row.
#pragma once

#include "device/cpu_spikes.hpp"
#include "formats/merged_csr/device/merged_rows.hpp"

namespace ranvier::device {

// Decodes a cache line of entries in vectors, which leaves only the additions to be made one by one.
template <bool MayCarry, class W, MergedShape Shape, class SumAt>
RANVIER_LANEWISE void add_line(const W& w, const MergedRows<unsigned, Shape>& rows, const unsigned* entries,
                               int factor, unsigned first_slot, SumAt sum_at) {
  constexpr int line = 16;
  unsigned places[line];
  int amounts[line];
#pragma GCC unroll 1
  for (int i = 0; i < line; ++i) {
    places[i] = static_cast<unsigned>(rows.template place_of<W>(entries[i], first_slot, w.ring_words()));
    amounts[i] = rows.amount_of(entries[i], factor);
  }
  asm("" : "+m"(places), "+m"(amounts));  // or the compiler would extract each from its register
#pragma GCC unroll 16
  for (int i = 0; i < line; ++i) {
    int* const sum = sum_at(places[i]);
    if constexpr (MayCarry) {
      accumulate_exactly(w, 0, sum, sum + rows.carry_distance, amounts[i], 1);
    } else {
      accumulate(0, sum, amounts[i]);
    }
  }
}

// How far the sums of a slot surely are from a carry, or from the limit of a watch. `sums` is the worker's
// part of the ring.
template <class W>
RANVIER_LANEWISE I64 headroom(const W& w, const auto& rows, const int* sums, int word) {
  const int* const slot = sums + rows.template place_of<W>(0, rows.first_slot_of(w, word), w.ring_words());
  Wide sizes;  // a negative sum's is 1 too small
  for (unsigned i = 0; i < rows.carry_distance; i += vector_lanes) {
    const Wide values = load(Wide{}, slot, i);
    sizes = bit_or(sizes, bit_xor(values, sar(values, 31)));
  }
  int size = 0;
  for (int i = 0; i < vector_lanes; ++i) size |= sizes.v[i];
  return I64{W::watches_sums ? W::sum_limit - 1 : 0x7fffffff} - size;
}

// Adds this worker's parts of the spikes' rows, each entry to the sum that sum_at(place) points to. Rows come
// from far away in memory, so it prefetches well ahead. While the rows' `peaks`, if there are any, add up to
// less than their slot's headroom, no addition is tested for a carry.
template <class W, class Entry, MergedShape Shape, class Peaks, class SumAt>
RANVIER_LANEWISE void add_rows(const W& w, const MergedRows<Entry, Shape> rows, Peaks peaks,
                               const Spikes& spikes, SumAt sum_at) {
  constexpr int line = 64 / sizeof(Entry);
  constexpr int lines_ahead = 24;
  constexpr bool has_peaks = !__is_same(Peaks, decltype(nullptr));
  const unsigned* const row_ptr = rows.row_ptr + static_cast<U64>(w.id) * rows.sources;
  I64 rooms[W::exchange_period];  // by the steps for which a spike has waited
  for (I64& room : rooms) room = -1;
  if constexpr (has_peaks) {
    // Finding the headroom pays only if there are about as many entries as sums. The rows' bounds come
    // meanwhile.
    const U64 mean_length = (row_ptr[rows.sources] - row_ptr[0]) / rows.sources;
    if (mean_length * spikes.count >= U64{rows.carry_distance} * W::exchange_period) {
      for (int k = 0; k < spikes.count; ++k) {
        const int id = min(W::id_of(spikes.id(k)), rows.sources);
        __builtin_prefetch(row_ptr + id);
        __builtin_prefetch(peaks + id);
      }
      for (int wait = 0; wait < W::exchange_period; ++wait)
        rooms[wait] = headroom(w, rows, sum_at(0), wait << spike_id_bits);
    }
  }
  struct Part {
    unsigned start, end;
  } parts[list_room];
  for (int k = 0; k < spikes.count; ++k) {
    const int id = W::id_of(spikes.id(k));
    parts[k] = id < rows.sources ? Part{row_ptr[id], row_ptr[id + 1]} : Part{};
  }
  int ahead = -1;
  U64 next = 0;
  U64 end = 0;
  const auto prefetch_line = [&] {
    if (next >= end) {
      if (ahead + 1 == spikes.count) return;
      next = parts[++ahead].start / line * line;
      end = parts[ahead].end;
    }
    __builtin_prefetch(rows.entries + next);
    next += line;
  };
  for (int i = 0; i < lines_ahead; ++i) prefetch_line();

  const unsigned ring_words = w.ring_words();
  const auto add_row = [&]<bool MayCarry>(int k) RANVIER_BODY {
    const unsigned first_slot = rows.first_slot_of(w, spikes.id(k));
    const int factor = rows.factor_of(W::id_of(spikes.id(k))), payload = spikes.payload(k);
    const auto deliver = [&](Entry entry) {
      rows.template add_entry<MayCarry>(w, sum_at(rows.template place_of<W>(entry, first_slot, ring_words)),
                                        entry, factor, payload);
    };
    const Entry* entry = rows.entries + parts[k].start;
    const Entry* last = rows.entries + parts[k].end;
    for (; last - entry >= line; entry += line) {
      prefetch_line();
      if constexpr (Shape.has_weights && !Shape.has_payloads && sizeof(Entry) == 4) {
        add_line<MayCarry>(w, rows, entry, factor, first_slot, sum_at);
      } else {
#pragma GCC unroll 32
        for (int i = 0; i < line; ++i) deliver(entry[i]);
      }
    }
    prefetch_line();
    prefetch_line();
    for (; entry != last; ++entry) deliver(*entry);
  };
  int k = 0;
  if constexpr (has_peaks) {
    for (; k < spikes.count; ++k) {
      I64& room = rooms[W::exchange_period == 1 ? 0 : spikes.id(k) >> spike_id_bits];
      if (room >= 0 && parts[k].start != parts[k].end) room -= peaks[W::id_of(spikes.id(k))];
      if (room < 0) break;
      add_row.template operator()<false>(k);
    }
  }
  for (; k < spikes.count; ++k) add_row.template operator()<Shape.has_carries>(k);
}

enum class Fused : unsigned char { no, some, all };

// The first `fused_words` of a worker's part of the ring are the variables of fused accumulators. In a step
// that does not fuse, their spikes go to the accumulators themselves, which lie one slot further on.
template <Fused Which, class Rows>
RANVIER_LANEWISE void pull_rows(const auto& w, const Rows rows, auto peaks, const Spikes& spikes,
                                U64 worker_stride, unsigned fused_words) {
  int* const own = rows.sums + w.id * worker_stride;
  const U64 distance = Which == Fused::no || is_fusing(w) ? 0 : w.ring_stride;
  if (Which == Fused::some && distance != 0) {
    add_rows(w, rows, nullptr, spikes,
             [=](auto place) { return own + place + (place < fused_words ? distance : 0); });
  } else {
    add_rows(w, rows, peaks, spikes, [sums = own + distance](auto place) { return sums + place; });
  }
}

}  // namespace ranvier::device

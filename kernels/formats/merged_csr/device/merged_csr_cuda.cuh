// Device code of merged_csr on a GPU. Long rows are pulled: each block adds its own part of every spike's row
// in shared memory. Short rows are pushed: the block that fires adds the whole row with global atomics.
#pragma once

#include "device/cuda_spikes.cuh"
#include "formats/merged_csr/device/merged_rows.hpp"

namespace ranvier::device {

// A test for a carry waits for its addition. Where pulled parts are long, four additions therefore start
// before the first is tested, and fewer entries are in flight to leave them the registers.
constexpr bool tests_in_fours(MergedShape shape) {
  return shape.has_carries && !shape.has_payloads && !shape.is_pushed && shape.depth > 8;
}

// A team adds entries start..end-1 of a spike's row.
template <int Depth, int SureDepth = 0, class W, class Entry, MergedShape Shape, int TeamSize>
__forceinline__ void add_part(const W& w, const MergedRows<Entry, Shape> rows, const Team<TeamSize> team,
                              const OwnSpike part) {
  const int factor = rows.factor_of(W::id_of(part.id));
  const unsigned first_slot = rows.first_slot_of(w, part.id);
  const Entry* entries = rows.entries + part.start + team.lane;
#pragma unroll 1
  for (int left = static_cast<int>(part.end - part.start) - team.lane; SureDepth != 0 || left > 0;
       left -= Depth * TeamSize) {
    Entry fetched[Depth];
#pragma unroll
    for (int j = 0; j < Depth; ++j)
      fetched[j] = j < SureDepth || j * TeamSize < left ? __ldg(entries + j * TeamSize) : 0;
    const auto has = [&](int j) { return j < Depth && (j < SureDepth || j * TeamSize < left); };
    const auto sum = [&](int j) {
      return rows.sums + rows.template place_of<W>(fetched[j], first_slot, w.ring_words());
    };
    if constexpr (tests_in_fours(Shape)) {
      constexpr int together = 4;
#pragma unroll
      for (int first = 0; first < Depth; first += together) {
        if (!has(first)) break;
        int before[together] = {};
#pragma unroll
        for (int j = 0; j < together && has(first + j); ++j)
          before[j] = atomicAdd(sum(first + j), rows.amount_of(fetched[first + j], factor));
#pragma unroll
        for (int j = 0; j < together && has(first + j); ++j) {
          count_carries(w, before[j], sum(first + j) + rows.carry_distance,
                        rows.exact_amount_of(fetched[first + j], factor), 1);
        }
      }
    } else {
#pragma unroll
      for (int j = 0; j < Depth && (j < SureDepth || j * TeamSize < left); ++j)
        rows.add_entry(w, sum(j), fetched[j], factor, part.payload);
    }
    if (SureDepth != 0) return;
    entries += Depth * TeamSize;
  }
}

// The matrix as the block that fires sees it: see NoRows. `bounds` has where each lane's row starts, and a
// stride further on where it ends, so that a spike does not wait for global memory.
template <bool HasRows, class Entry, MergedShape Shape>
struct SenderRows {
  static constexpr bool has_pushes = Shape.is_pushed;
  static constexpr bool pushes = Shape.is_pushed && HasRows;

  MergedRows<Entry, Shape> rows;
  int workers;
  const int* bounds;
  U64 stride;

  __forceinline__ OwnSpike own_spike(int lane, int id, int payload) const {
    if (!HasRows) return {0, 0, id, payload};
    return {static_cast<unsigned>(bounds[lane]), static_cast<unsigned>(bounds[stride + lane]), id, payload};
  }

  __forceinline__ void prefetch_head(const OwnSpike spike) const {
    const Entry* row = rows.entries + spike.start;
    prefetch<1>(0, row, row + min(spike.end - spike.start, 128U));
  }

  __forceinline__ void prefetch_row(int lane, const OwnSpike spike) const {
    if (spike.start == spike.end) return;
    const unsigned* parts = rows.row_ptr + static_cast<U64>(spike.id) * workers;
    prefetch<32>(lane, parts, parts + workers + 1);
    prefetch<32>(lane, rows.entries + spike.start, rows.entries + spike.end);
  }

  // For a spike that the block's list has no room for.
  __forceinline__ void keep_surplus(const auto& w, unsigned position, const OwnSpike spike) const {
    rows.surplus_of(w)[position] = U64{static_cast<unsigned>(spike.payload)} << 32 | spike.id;
  }
};

template <class W, class Entry, MergedShape Shape>
__forceinline__ void push_rows(W& w, const MergedRows<Entry, Shape> rows) {
  Scratch& scratch = scratch_of(w);
  const int all = scratch.counts[w.meeting_parity()].pushed, count = min(all, own_room);
  if constexpr (Shape.is_ring_far) {
    const unsigned words = w.ring_stride / W::workers;
    unsigned later = w.next_ring_slot();
#pragma unroll 1
    for (int step = 0; step < W::exchange_period; ++step) {
      later = later + w.ring_stride == w.ring_words() ? 0 : later + w.ring_stride;
      prefetch(rows.sums + later + w.id * words, static_cast<int>(words));
    }
  }
  parallel_for<Shape.team>(count, 0, [&](int k, auto team) {
    add_part<Shape.depth, Shape.sure_depth>(w, rows, team, scratch.own[k]);
  });
  const bool marks = thread() >= block_threads - 32;
  if (!marks && all <= own_room) return;
  if (marks) {
    scratch.counts[1 - w.meeting_parity()].pushed = 0;
#pragma unroll 1
    for (int k = thread() % 32; W::exchange_period == 1 && k < count; k += 32)
      mark_raster(w, w.launch.ports[scratch.own_groups[k]], scratch.own[k]);
  }
  parallel_for<Shape.team>(all - count, 0, [&](int k, auto team) {
    const U64 word = rows.surplus_of(w)[k];
    const int id = W::id_of(static_cast<int>(word));
    add_part<1>(w, rows, team,
                {__ldg(rows.row_ptr + id), __ldg(rows.row_ptr + id + 1), static_cast<int>(word),
                 static_cast<int>(word >> 32)});
  });
}

// Ghosts' spikes come from no block, so if rows are pushed, the blocks take those spikes in turn.
template <class W, class Entry, MergedShape Shape, class List>
__forceinline__ void pull_rows(const W& w, const MergedRows<Entry, Shape> rows, const List& spikes) {
  parallel_for<Shape.team>(spikes.count, 0, [&](int k, auto team) {
    const int word = spikes.id(k), id = W::id_of(word);
    if (id >= rows.sources || (Shape.is_pushed && k % W::workers != w.id)) return;
    const unsigned* at = rows.row_ptr + (Shape.is_pushed         ? id
                                         : Shape.is_worker_major ? static_cast<U64>(w.id) * rows.sources + id
                                                                 : static_cast<U64>(id) * W::workers + w.id);
    add_part<tests_in_fours(Shape) ? 8 : Shape.depth>(w, rows, team,
                                                      {__ldg(at), __ldg(at + 1), word, spikes.payload(k)});
  });
}

}  // namespace ranvier::device

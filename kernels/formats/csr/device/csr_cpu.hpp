// Device code of the csr format on a CPU. Rows and columns come from far away in memory, so it prefetches
// them. formats/row_storage.hpp explains for_row, for_rows and for_columns.
#pragma once

#include "formats/csr/device/csr_index.hpp"
#include "formats/csr/device/csr_vectors.hpp"

namespace ranvier::device {

struct PlaneSpan {
  const char* start;
  int bytes;  // of an element
};

// `Planes` counts the fields that the stage touches, or is 0 for no prefetching. A rule may run on vectors of
// the synapses of rows, and of columns.
template <class Target, int Planes, bool RowVectors, bool ColumnVectors>
struct CsrRows : CsrIndex<Target> {
  PlaneSpan planes[Planes + 1];

  using CsrIndex<Target>::ordinal;

  [[nodiscard]] Wide ordinal(const Tile tile, Wide source, const ColumnRun& run) const {
    Ints ordinals{};
    for (int i = 0; i < vector_lanes; ++i) ordinals[i] = ordinal(tile, source.v[i], run[i]);
    return ordinals;
  }

  [[nodiscard]] Wide ordinal(const Tile tile, int source, const SynapseRun run) const {
    Ints ordinals{};
    for (int i = 0; i < vector_lanes; ++i) ordinals[i] = ordinal(tile, source, run[i]);
    return ordinals;
  }

  // Before row k of a list is visited, prefetches a later row, and the pointer to a row later still.
  RANVIER_LANEWISE void prefetch_rows(const Tile tile, const auto& list, int k, int first_id) const {
    constexpr int rows_ahead = 2;
    constexpr U64 most_synapses = 1024;  // by then the processor's own prefetcher has taken over
    const auto row_ahead = [&](int distance) -> const unsigned* {
      if (Planes == 0 || k + distance >= list.count) return nullptr;
      const int source = list.id(k + distance) - first_id;
      return static_cast<unsigned>(source) < static_cast<unsigned>(this->sources) ? this->row_of(tile, source)
                                                                                  : nullptr;
    };
    if (const unsigned* row = row_ahead(3 * rows_ahead)) __builtin_prefetch(row);
    const unsigned* row = row_ahead(rows_ahead);
    if (row == nullptr) return;
    const U64 start = row[0], end = row[1] - start < most_synapses ? row[1] : start + most_synapses;
    const auto prefetch_plane = [&](const PlaneSpan plane) RANVIER_BODY {
      for (U64 byte = start * plane.bytes / 64 * 64; byte < end * plane.bytes; byte += 64)
        __builtin_prefetch(plane.start + byte);
    };
    prefetch_plane({reinterpret_cast<const char*>(this->targets), sizeof(Target)});
    for (int p = 0; p < Planes; ++p) prefetch_plane(planes[p]);
  }

  template <class List, class Body>
  RANVIER_LANEWISE void for_rows(const Tile tile, const List& list, Body body) const {
    for (int k = 0; k < list.count; ++k) {
      prefetch_rows(tile, list, k, 0);
      const int source = list.id(k);
      if (source < 0) continue;
      if constexpr (RowVectors) {
        const unsigned* row = this->row_of(tile, source);
        for (U64 first = row[0], end = row[1]; first < end; first += vector_lanes) {
          const SynapseRun run{first,
                               static_cast<int>(end - first < vector_lanes ? end - first : vector_lanes)};
          const Wide i = load(Wide{}, this->targets, run);
          body(source, add(i, tile.first), i, run);
        }
      } else {
        this->for_row(Team{}, tile, source, body);
      }
    }
  }

  // As for_rows, for the synapses at which arrives(source, first of a vector) is not 0 and no target is
  // flagged. They are listed first, since a branch on each vector would be unpredictable.
  template <class List, class Test, class Body>
  RANVIER_LANEWISE void for_arrivals(const Tile tile, const List& list, Test arrives, const auto tile_flags,
                                     Body body) const {
    constexpr int room = 512;
    int sources[room + vector_lanes], synapses[room + vector_lanes], count = 0;
    for (int k = 0; k < list.count; ++k) {
      const int source = list.id(k);
      const unsigned* row = this->row_of(tile, source);
      U64 first = row[0];
      do {
        for (const U64 end = row[1]; first < end && count < room; first += vector_lanes) {
          const unsigned own = end - first < vector_lanes ? (1U << (end - first)) - 1 : ~0U;
          store(Wide{}, sources, count, source);
          count += compress(lane_numbers(Wide{}, static_cast<int>(first)),
                            nonzero_bits(arrives(source, first).v) & own, synapses + count);
        }
        if (count < room && k + 1 < list.count) break;
        for (int j = 0; j < count; ++j) {
          const auto at = static_cast<unsigned>(synapses[j]);
          const auto i = static_cast<int>(this->targets[at]);
          if (!is_flagged(tile_flags, i)) body(sources[j], tile.first + i, i, U64{at});
        }
        count = 0;
      } while (first < row[1]);
    }
  }

  template <class Body>
  RANVIER_LANEWISE void for_columns(auto& /*w*/, const Tile tile, const auto source_flags,
                                    const int* tile_flags, Body body) const {
    constexpr int room = 1024, span = 256;
    Column flagged[room];
    for (int first = 0; first < tile.count;) {
      int count = 0;
      for (; first < tile.count && count + span <= room; first += span) {
        each_flagged(tile_flags + first, min(span, tile.count - first), [&](int i) RANVIER_BODY {
          const unsigned* bounds = this->column_ptr + tile.first + first + i;
          flagged[count++] = {bounds[0], bounds[1], first + i};
        });
      }
      if (count != 0) for_listed_columns(tile, flagged, count, source_flags, body);
    }
  }

 private:
  // What is left of a column's entries.
  struct Column {
    unsigned next, end;
    int lane;
  };

  // Visits up to a vector of a column's entries.
  template <class Flags, class Body>
  RANVIER_LANEWISE void for_piece(const Tile tile, const Column piece, const Flags source_flags,
                                  Body body) const {
    const U64* entries = this->columns + piece.next;
    const unsigned count = piece.end - piece.next;
    if constexpr (ColumnVectors) {
      bool is_whole = count == vector_lanes;
      if constexpr (!__is_same(Flags, decltype(nullptr)))
        is_whole = is_whole && !any(load(Wide{}, source_flags, ColumnRun(entries).sources));
      U64 chosen[vector_lanes];
      if (!is_whole) {
        unsigned kept = 0;
        for (unsigned k = 0; k < count; ++k) {
          chosen[kept] = entries[k];
          kept += is_flagged(source_flags, static_cast<int>(entries[k] >> 32)) ? 0 : 1;
        }
        if (kept == 0) return;
        // The first fills a short vector, so every lane computes a true result.
        for (; kept < vector_lanes; ++kept) chosen[kept] = chosen[0];
        entries = chosen;
      }
      const ColumnRun run(entries);
      body(run.sources, Wide(tile.first + piece.lane), ColumnLane{piece.lane}, run);
    } else {
#pragma GCC unroll 1
      for (unsigned k = 0; k < count; ++k) {
        const auto source = static_cast<int>(entries[k] >> 32);
        if (!is_flagged(source_flags, source))
          body(source, tile.first + piece.lane, piece.lane, U64{static_cast<unsigned>(entries[k])});
      }
    }
  }

  // Every synapse of a column lies on another cache line, so each piece waits in a queue while its lines
  // come. The columns take turns with short parts, and so pass through the same rows at about the same time.
  template <class Body>
  RANVIER_LANEWISE void for_listed_columns(const Tile tile, Column* listed, int count,
                                           const auto source_flags, Body body) const {
    constexpr unsigned part = 64, waiting = 128 / vector_lanes, room = 64;
    Column queue[room];
    unsigned head = 0, tail = 0;
    for (int k = 0, unfinished = 0; count != 0 || head != tail;) {
      if (count != 0) {
        const auto [next, end, lane] = listed[k];
        const U64* later = this->columns + listed[k + 4 < count ? k + 4 : 0].next;
        const unsigned last = end - next < part ? end : next + part;
        for (unsigned line = 0; Planes != 0 && line <= part; line += 8) __builtin_prefetch(later + line);
        for (unsigned first = next; first != last;) {
          const unsigned past = last - first < vector_lanes ? last : first + vector_lanes;
          queue[head++ % room] = {first, past, lane};
          first = past;
        }
        if (last != end) listed[unfinished++] = {last, end, lane};
        if (++k == count) count = unfinished, k = unfinished = 0;
      }
      while (tail != head && (count == 0 || head - tail > waiting)) {
        if (head - tail > waiting) prefetch_piece(queue[(tail + waiting) % room]);
        for_piece(tile, queue[tail++ % room], source_flags, body);
      }
    }
  }

  RANVIER_LANEWISE void prefetch_piece(const Column piece) const {
    const U64* const entries = this->columns + piece.next;
    const auto prefetch_entry = [&](unsigned k) RANVIER_BODY {
      for (int p = 0; p < Planes; ++p)
        __builtin_prefetch(planes[p].start + U64{static_cast<unsigned>(entries[k])} * planes[p].bytes, 1);
    };
    if (piece.end - piece.next == vector_lanes) {
#pragma GCC unroll 16
      for (unsigned k = 0; k < vector_lanes; ++k) prefetch_entry(k);
    } else {
      for (unsigned k = 0; k < piece.end - piece.next; ++k) prefetch_entry(k);
    }
  }
};

}  // namespace ranvier::device

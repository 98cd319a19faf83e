// Device code of the csr format on a CPU. Rows and columns come from far away in memory, so it prefetches
// them. formats/row_storage.hpp explains for_row, for_rows and for_columns.
#pragma once

#include "formats/csr/device/csr_index.hpp"

namespace ranvier::device {

// Consecutive synapses in a vector's lanes. The last fills a short vector, so every lane computes a true
// result.
struct SynapseRun {
  U64 first;
  int count;

  [[nodiscard]] U64 operator[](int lane) const { return first + core::min(lane, count - 1); }
};

template <class Code>
RANVIER_LANEWISE Wide load(Wide lanes, const Code* array, const SynapseRun run) {
  if (run.count >= vector_lanes) return load(lanes, array, static_cast<I64>(run.first));
  // What follows a short run may be another thread's.
  return load(lanes, array, add(min(lane_numbers(lanes, 0), run.count - 1), static_cast<int>(run.first)));
}

template <class Code>
RANVIER_LANEWISE void store(Wide lanes, Code* array, const SynapseRun run, Wide value) {
  if (run.count >= vector_lanes) return store(lanes, array, static_cast<I64>(run.first), value);
  for (int i = 0; i < run.count; ++i) array[run.first + i] = static_cast<Code>(value.v[i]);
}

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

  [[nodiscard]] Wide ordinal(const Tile tile, Wide source, Wide at) const {
    Ints ordinals{};
    for (int i = 0; i < vector_lanes; ++i) ordinals[i] = ordinal(tile, source.v[i], U64{at.words()[i]});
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
  RANVIER_LANEWISE void for_arrivals(const Tile tile, const List& list, Test arrives, const int* tile_flags,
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
          if (tile_flags == nullptr || tile_flags[i] == 0) body(sources[j], tile.first + i, i, U64{at});
        }
        count = 0;
      } while (first < row[1]);
    }
  }

  template <class Body>
  RANVIER_LANEWISE void for_columns(auto& /*w*/, const Tile tile, const int* source_flags,
                                    const int* tile_flags, Body body) const {
    each_flagged(tile_flags, tile.count, [&](int i) RANVIER_BODY {
      const unsigned* bounds = this->column_ptr + tile.first + i;
      for_column(this->columns + bounds[0], this->columns + bounds[1], tile.first + i, i, source_flags, body);
    });
  }

 private:
  RANVIER_LANEWISE void prefetch_synapse(U64 entry) const {
    for (int p = 0; p < Planes; ++p)
      __builtin_prefetch(planes[p].start + (entry & 0xffffffff) * planes[p].bytes, 1);
  }

  // Every synapse of a column lies on another cache line, so many must be on their way at once.
  template <class Body>
  RANVIER_LANEWISE void for_column(const U64* entry, const U64* end, int target, int i,
                                   const int* source_flags, Body body) const {
    constexpr int ahead = 32;
    for (const U64* early = entry; early != end && early != entry + ahead; ++early) prefetch_synapse(*early);
    Ints sources{}, synapses{};
    int filled = 0;
    const auto run_vector = [&]()
                                RANVIER_BODY { body(Wide(sources), Wide(target), Wide(i), Wide(synapses)); };
    for (; ColumnVectors && source_flags == nullptr && end - entry >= vector_lanes; entry += vector_lanes) {
      if (Planes != 0) __builtin_prefetch(entry + 4 * ahead), __builtin_prefetch(entry + 4 * ahead + 8);
      for (const U64* early = entry + ahead; early < end && early < entry + ahead + vector_lanes; ++early)
        prefetch_synapse(*early);
      const auto [low, high] = load_halves(entry);
      if constexpr (ColumnVectors) body(high, Wide(target), Wide(i), low);
    }
    for (; entry != end; ++entry) {
      if (Planes != 0) __builtin_prefetch(entry + 4 * ahead);
      if (end - entry > ahead) prefetch_synapse(entry[ahead]);
      const auto source = static_cast<int>(*entry >> 32);
      const auto at = static_cast<unsigned>(*entry);
      const bool is_skipped = source_flags != nullptr && source_flags[source] != 0;
      if constexpr (ColumnVectors) {
        if (!is_skipped && filled == 0) sources = Ints{} + source, synapses = Ints{} + static_cast<int>(at);
        if (!is_skipped) sources[filled] = source, synapses[filled++] = static_cast<int>(at);
        if (filled == vector_lanes || (entry + 1 == end && filled != 0)) run_vector(), filled = 0;
      } else if (!is_skipped) {
        body(source, target, i, U64{at});
      }
    }
  }
};

}  // namespace ranvier::device

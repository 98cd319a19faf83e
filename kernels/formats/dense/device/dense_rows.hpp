// Device code of the dense format. formats/row_storage.hpp explains for_row, for_rows and for_columns.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

// Stands in for KeptRows of kept_rows.cuh.
struct NoKeptRows {
  static constexpr int rows = 0;
};

// The matrix lies as [strip][source][target in the strip], so that neither a row nor a column wastes much of
// a cache line. `Lanes` is the size of a tile or 0, and a tile is a multiple of `Grain` lanes.
template <int Sources, int Strip, int StripRows, int Lanes, int Grain, class Kept = NoKeptRows>
struct DenseRows {
  const char* widest;  // the plane that is worth prefetching
  int widest_bytes;
  Kept kept = {};

  static U64 stored_place(int source, unsigned target) {
    return U64{target / Strip} * StripRows * Strip + target % Strip + static_cast<U64>(source) * Strip;
  }

  [[nodiscard]] RANVIER_BODY U64 place(int source, unsigned target) const {
    if constexpr (Kept::rows != 0) {
      if (kept.has(source)) return kept.place(source, target);
    }
    return stored_place(source, target);
  }

  // From the first synapse of an aligned run of targets to its j-th. The simpler form lets a GPU's compiler
  // join the run's loads and stores.
  static U64 offset(int j) { return longest_run <= Strip ? j : stored_place(0, j); }

  [[nodiscard]] int ordinal(Tile /*tile*/, int /*source*/, U64 /*at*/) const { return 0; }

  void prefetch_rows(Tile /*tile*/, const auto& /*spikes*/, int /*k*/, int /*first_id*/) const {}

  template <class Members, class Body>
  void for_row(const Members team, const Tile tile, int source, Body body) const {
    team.each(tile.count, [&](int i) { body(source, tile.first + i, i, place(source, tile.first + i)); });
  }

  // Calls body(source, first lane, first synapse) for each run of each row.
  template <class List, class Body>
  void for_rows(const Tile tile, const List& sources, Body body) const {
    each_row_run<Lanes>(tile, sources.count, [&](int k, int i) RANVIER_BODY {
      if (const int source = sources.id(k); source >= 0) body(source, i, place(source, tile.first + i));
    });
  }

  template <class Body>
  RANVIER_BODY void for_run(const Tile tile, int source, int i, U64 at, Body body) const {
    each_in_run([&](int j) RANVIER_BODY {
      body(source, lane_numbers(Wide{}, tile.first + i + j), i + j, at + offset(j));
    });
  }

  template <class Body>
  void for_columns(auto& /*w*/, const Tile tile, const int* source_flags, const int* tile_flags,
                   Body body) const {
    each_flagged(tile_flags, tile.count, [&](int i) {
      const auto visit = [&](int source) RANVIER_BODY {
        if (source_flags == nullptr || source_flags[source] == 0)
          body(source, tile.first + i, i, place(source, tile.first + i));
      };
      if constexpr (Kept::rows != 0) {
        if (kept.is_on) return kept.each_source(visit);
      }
      each_source<Sources>(widest + stored_place(0, tile.first + i) * widest_bytes, Strip * widest_bytes,
                           visit);
    });
  }

  // Adds the rows of all the spikes in registers, and each total once to its sum. Unless `AreOwn`, the list
  // may hold spikes of other groups too.
  template <bool AreOwn, bool IsGraded, class List, class Weight>
  void deliver(const Tile tile, const List& spikes, int first_id, int* sums, Weight weight) const {
    sum_rows<Lanes, Grain, Wide>(tile, spikes.count,
                                 terms<AreOwn, IsGraded, false>(tile, spikes, first_id, weight),
                                 [&](int i, Wide total) RANVIER_BODY {
                                   if (has_lane(i)) accumulate(Wide{}, sums + i, total);
                                 });
  }

  // As `deliver`, for sums that have carries.
  template <bool AreOwn, bool IsGraded, class List, class Weight>
  void deliver_exactly(const auto& w, const Tile tile, const List& spikes, int first_id, int* sums,
                       int* carries, int carry_factor, I64 greatest_weight, Weight weight) const {
    sum_rows_exactly<Lanes, Grain, IsGraded>(
        tile, spikes, greatest_weight, terms<AreOwn, IsGraded, false>(tile, spikes, first_id, weight),
        terms<AreOwn, IsGraded, true>(tile, spikes, first_id, weight), [&](int i, auto total) RANVIER_BODY {
          if (has_lane(i)) accumulate_exactly(w, Wide{}, sums + i, carries + i, total, carry_factor);
        });
  }

 private:
  // Rows are summed over multiples of 32 lanes, which may be more than a GPU's tile has.
  static bool has_lane(int i) { return Lanes % 32 == 0 || i < Lanes; }

  // Weights times payloads, in the form that sum_rows takes.
  template <bool AreOwn, bool IsGraded, bool IsExact, class List, class Weight>
  RANVIER_BODY auto terms(const Tile tile, const List& spikes, int first_id, const Weight& weight) const {
    return [=, this, &spikes, &weight](int k, bool counts, int lane) RANVIER_BODY {
      const int i = has_lane(lane) ? lane : 0;
      const int id = spikes.id(k) - first_id;
      const bool is_own = AreOwn || static_cast<unsigned>(id) < Sources;
      const int source = is_own ? id : 0;
      const int payload = !is_own || !counts ? 0 : IsGraded ? spikes.payload(k) : 1;
      return [=, &weight, at = place(source, tile.first + i)](int j) RANVIER_BODY {
        const Wide value =
            weight(source, lane_numbers(Wide{}, tile.first + i + j), i + j, run_place(at, offset(j)));
        if constexpr (IsExact) {
          return exact_product(Wide{}, value, payload);
        } else {
          return mul(value, payload);
        }
      };
    };
  }
};

}  // namespace ranvier::device

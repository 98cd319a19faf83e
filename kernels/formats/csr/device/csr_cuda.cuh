// Device code of the csr format on a GPU, whose warps hide each other's cache misses.
// formats/row_storage.hpp explains for_row, for_rows and for_columns.
#pragma once

#include "formats/csr/device/csr_index.hpp"

namespace ranvier::device {

// A team of `ColumnTeam` threads takes most columns in one round.
template <class Target, int ColumnTeam>
struct CsrRows : CsrIndex<Target> {
  void prefetch_rows(Tile /*tile*/, const auto& /*spikes*/, int /*k*/, int /*first_id*/) const {}

  template <class List, class Body>
  void for_rows(const Tile tile, const List& sources, Body body) const {
    parallel_for<16>(sources.count, 0, [&](int k, auto team) {
      if (sources.id(k) >= 0) this->for_row(team, tile, sources.id(k), body);
    });
  }

  template <class Body>
  void for_columns(auto& w, const Tile tile, const int* source_flags, const int* tile_flags,
                   Body body) const {
    with_flagged(w, tile_flags, tile.count, [&](const auto& flagged) {
      parallel_for<ColumnTeam>(flagged.count, 0, [&](int k, auto team) {
        const int i = flagged.id(k);
        const U64 start = load_readonly(this->column_ptr + tile.first + i);
        team.each(load_readonly(this->column_ptr + tile.first + i + 1) - start, [&](U64 j) {
          const U64 entry = load_readonly(this->columns + start + j);
          const auto source = static_cast<int>(entry >> 32);
          if (source_flags == nullptr || source_flags[source] == 0)
            body(source, tile.first + i, i, static_cast<unsigned>(entry));
        });
      });
    });
  }
};

}  // namespace ranvier::device

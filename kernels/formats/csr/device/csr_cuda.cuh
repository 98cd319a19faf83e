// Device code of the csr format on a GPU, whose warps hide each other's cache misses.
// formats/row_storage.hpp explains for_row and for_rows.
#pragma once

#include "formats/csr/device/csr_index.hpp"

namespace ranvier::device {

template <class Target>
struct CsrRows : CsrIndex<Target> {
  void prefetch_rows(Tile /*tile*/, const auto& /*spikes*/, int /*k*/, int /*first_id*/) const {}

  template <class List, class Body>
  void for_rows(const Tile tile, const List& sources, Body body) const {
    parallel_for<16>(sources.count, 0, [&](int k, auto team) {
      if (sources.id(k) >= 0) this->for_row(team, tile, sources.id(k), body);
    });
  }
};

}  // namespace ranvier::device

// The index arrays of the csr format, as device code sees them.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

template <class Target>
struct CsrIndex {
  int sources;
  int tiles;
  const unsigned* row_ptr;     // [source][tile]: where that part of the row starts
  const Target* targets;       // counted from the tile's first
  const unsigned* column_ptr;  // by target
  const U64* columns;          // a source in the high half, and its synapse in the low

  [[nodiscard]] const unsigned* row_of(const Tile tile, int source) const {
    return row_ptr + static_cast<U64>(source) * tiles + tile.index;
  }

  // How many synapses of the same pair come before this one.
  [[nodiscard]] int ordinal(const Tile tile, int source, U64 at) const {
    U64 first = at;
    while (first > *row_of(tile, source) && targets[first - 1] == targets[at]) --first;
    return static_cast<int>(at - first);
  }

  template <class Members, class Body>
  RANVIER_BODY void for_row(const Members team, const Tile tile, int source, Body body) const {
    const U64 start = load_readonly(row_of(tile, source));
    const Target* const row = targets + start;
    team.each(load_readonly(row_of(tile, source) + 1) - start, [&](U64 k) RANVIER_BODY {
      const auto i = static_cast<int>(load_readonly(row + k));
      body(source, tile.first + i, i, start + k);
    });
  }
};

}  // namespace ranvier::device

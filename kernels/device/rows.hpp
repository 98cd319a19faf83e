// Walks over a tile's synapses, in the arrangement of codegen/plan.hpp. Synapse `at` is element `at` of each
// field's plane.
#pragma once

#include "core/kernel.hpp"
#include "device/cpu.hpp"

namespace ranvier::device {

// In each of these, `along` calls body(target, at) for the synapses from one source into the tile.
struct DenseRows {
  U64 targets;

  template <class Members, class Body>
  void along(const Members team, const Tile tile, int source, Body body) const {
    const U64 start = source * targets + tile.first;
    team.each(tile.count, [&](int i) { body(tile.first + i, start + i); });
  }

  [[nodiscard]] int ordinal(Tile /*tile*/, int /*source*/, U64 /*at*/) const { return 0; }

  // Visits what the flags of sources left out: the columns of flagged targets.
  template <class Body>
  void down(const Tile tile, int sources, const int* source_flags, const int* tile_flags, Body body) const {
    each_flagged(tile_flags, tile.count, [&](int i, auto team) {
      team.each(sources, [&](int source) {
        if (source_flags == nullptr || source_flags[source] == 0) {
          body(source, tile.first + i, source * targets + tile.first + i);
        }
      });
    });
  }
};

template <class Index>
struct IndexedRows {
  const unsigned* pieces;  // [source][tile]: where that part of the row starts
  const Index* targets;    // counted from the tile's first
  U64 tiles;

  template <class Members, class Body>
  void along(const Members team, const Tile tile, int source, Body body) const {
    const unsigned* piece = pieces + source * tiles + tile.index;
    const U64 start = unchanging(piece);
    team.each_overlapping(unchanging(piece + 1) - start, [&](U64 i) {
      body(tile.first + static_cast<int>(unchanging(targets + start + i)), start + i);
    });
  }

  [[nodiscard]] int ordinal(const Tile tile, int source, U64 at) const {
    U64 first = at;
    while (first > pieces[source * tiles + tile.index] && targets[first - 1] == targets[at]) --first;
    return static_cast<int>(at - first);
  }

  template <class Body>
  void down(const Tile tile, int sources, const int* source_flags, const int* tile_flags, Body body) const {
    bool any = false;
    each_flagged(tile_flags, tile.count, [&](int, auto) { any = true; });
    share_flagged(nullptr, any ? sources : 0, [&](int source, auto team) {
      if (source_flags != nullptr && source_flags[source] != 0) return;
      along(team, tile, source, [&](int target, U64 at) {
        if (tile_flags[target - tile.first] != 0) body(source, target, at);
      });
    });
  }
};

struct KernelRows {
  core::Kernel kernel;

  template <class Members, class Body>
  void along(const Members team, const Tile tile, int source, Body body) const {
    for (int tap = 0; tap < kernel.taps(); ++tap) {
      const core::Reach hit = core::reach(kernel, source, tap);
      if (hit.row < 0) continue;
      team.each(kernel.columns(), [&](int column) {
        const int target = hit.first_target + column * kernel.target_pitch;
        if (target >= tile.first && target < tile.first + tile.count) {
          body(target, static_cast<U64>(hit.row) * kernel.columns() + column);
        }
      });
    }
  }
};

// Calls body(source, target, at) once for each synapse with either flag set; with no flags, for all.
template <class Rows, class Body>
void visit_synapses(const Rows rows, const Tile tile, int sources, const int* source_flags,
                    const int* tile_flags, Body body) {
  if (source_flags != nullptr || tile_flags == nullptr) {
    share_flagged(source_flags, sources, [&](int source, auto team) {
      rows.along(team, tile, source, [&](int target, U64 at) { body(source, target, at); });
    });
  }
  if (tile_flags != nullptr) rows.down(tile, sources, source_flags, tile_flags, body);
}

}  // namespace ranvier::device

// Device code of the slots format.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

// The planes lie as [slot][target].
struct SlotRows {
  int capacity;
  int targets;

  [[nodiscard]] int ordinal(Tile /*tile*/, int /*source*/, U64 at) const {
    return static_cast<int>(at / targets);
  }

  // Calls visit(target, its lane in the tile, index in the planes) for every slot of the tile.
  template <class Visit>
  RANVIER_BODY void for_slots(const Tile tile, Visit visit) const {
    parallel_for<32>(capacity, 0, [&](int slot, auto team) RANVIER_BODY {
      const U64 first = static_cast<U64>(slot) * targets + tile.first;
      team.each(tile.count, [&](int i) RANVIER_BODY { visit(tile.first + i, i, first + i); });
    });
  }
};

}  // namespace ranvier::device

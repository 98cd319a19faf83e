// The state of one worker, which is a thread on a CPU and a block on a GPU.
#pragma once

#include "device/launch.hpp"
#include "device/sizes.hpp"

namespace ranvier::device {

struct Worker {
  const Launch& launch;
  int id;
  U64 step = 0;
  int fired = 0;
  // Since all workers last met: whether variables of sources were written, or read by their targets.
  bool sources_written = false;
  bool sources_read = false;

  [[nodiscard]] int parity() const { return static_cast<int>(step & 1); }

  // A worker cannot be two steps ahead of another, so two mailboxes each are enough.
  [[nodiscard]] U64* mailbox(int sender) const {
    return launch.mail + static_cast<U64>(2 * sender + parity()) * mailbox_words;
  }
};

// A worker's part of a group. It is empty if the worker has none.
struct Tile {
  int index;
  int first;
  int count;
};

constexpr Tile tile_of(const Worker& w, const Tiling tiling) {
  const int index = (worker_count == 1 ? 0 : w.id) - tiling.first_worker;
  if (index < 0 || index >= tiling.tiles) return {0, 0, 0};
  return {index, index * tiling.tile, core::lesser(tiling.tile, tiling.size - index * tiling.tile)};
}

constexpr U64 raster_words(int lanes) { return (lanes + 31) / 32; }

}  // namespace ranvier::device

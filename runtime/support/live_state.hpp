// A copy of all that a device has changed in an image, in the device's own layout. Unlike a checkpoint, it
// suits only that image, and needs nothing of the host runtime.
#pragma once

#include <vector>

#include "core/requests.hpp"

namespace ranvier {

struct LiveState {
  // Lists the regions, and makes room for their words.
  explicit LiveState(const core::ImageView& image) {
    // A collective's variables live only within a step, and engines need not keep them.
    std::vector<bool> is_transient(image.variables.size());
    for (const core::Collective& collective : image.collectives) {
      for (const std::uint32_t index : {collective.key, collective.mask, collective.result}) {
        if (index < is_transient.size()) is_transient[index] = true;
      }
    }
    for (std::uint32_t i = 0; i < image.variables.size(); ++i) {
      if (image.variables[i].role != RANVIER_TABLE && !is_transient[i])
        regions.push_back(core::variable_region(image, i));
    }
    for (std::uint32_t i = 0; i < image.connections.size(); ++i) {
      if (const std::uint64_t count = image.connections[i].words; count != 0)
        regions.push_back({RANVIER_SYNMEM_PIECE, i, 0, count});
    }
    std::size_t size = 0;
    for (const ranvier_piece& region : regions) size += core::region_words(region);
    words.resize(size);
  }

  // Calls visit(region, its words).
  template <class Visit>
  void for_each(Visit visit) const {
    const std::uint64_t* at = words.data();
    for (const ranvier_piece& region : regions) {
      visit(region, at);
      at += core::region_words(region);
    }
  }

  std::vector<ranvier_piece> regions;
  std::vector<std::uint64_t> words;
  std::uint64_t steps_done = 0;
};

}  // namespace ranvier

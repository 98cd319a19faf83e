// One read of a device: the regions (variables and ranges of SynMem) that it asks for, and their words, all
// as they were after one step.
#pragma once

#include <vector>

#include "core/requests.hpp"

namespace ranvier {

struct Gather {
  // Adds regions to the read, and returns where in `words` the first will lie.
  std::size_t add(std::span<const ranvier_piece> more) {
    const std::size_t at = size;
    regions.insert(regions.end(), more.begin(), more.end());
    for (const ranvier_piece& region : more) size += core::region_words(region);
    return at;
  }
  std::size_t add(const ranvier_piece& region) { return add({&region, 1}); }

  // A variable's values, as [width][lanes].
  [[nodiscard]] const std::int32_t* values(std::size_t at) const {
    return reinterpret_cast<const std::int32_t*>(words.data() + at);
  }

  // Calls visit(region, where its words lie).
  template <class Visit>
  void for_each(Visit visit) const {
    std::size_t at = 0;
    for (const ranvier_piece& region : regions) {
      visit(region, at);
      at += core::region_words(region);
    }
  }

  std::vector<ranvier_piece> regions;
  std::size_t size = 0;
  std::vector<std::uint64_t> words;
  std::uint64_t step = 0;
};

}  // namespace ranvier

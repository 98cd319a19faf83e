// A synapse's address in its core, as `ranvier synmem dump` and the inspector show it.
#pragma once

#include "session/excerpt.hpp"

namespace ranvier {

// The number of a synapse's word in its core's SynMem, where connections lie in the order of their names.
inline std::uint64_t address_in_core(const core::ImageView& image, const core::Connection& connection,
                                     const Synapse& synapse) {
  const std::uint32_t core = synapse.segment.core - image.groups[connection.target].cores.first;
  std::uint64_t address = synapse.slot.word - synapse.segment.first_word;
  for (const core::Connection& earlier : std::span(image.connections.data(), &connection)) {
    if (earlier.target == connection.target && earlier.segments.count != 0)
      address += image.segments[earlier.segments.first + core].words;
  }
  return address;
}

}  // namespace ranvier

// A synapse's address in its core and its words, as `ranvier synmem dump` and the inspector show it.
#pragma once

#include <fmt/format.h>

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

// `words` are the excerpt's. A wide synapse's words make one number, in which the first is lowest.
inline std::string words_text(const core::Connection& connection, const std::uint64_t* words,
                              const Synapse& synapse) {
  std::string text = "0x";
  for (std::uint32_t i = core::Packing(connection.synapse_bits).words_each(); i-- > 0;)
    text += fmt::format("{:016x}", words[synapse.copied.word + i]);
  return text;
}

}  // namespace ranvier

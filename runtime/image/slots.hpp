// Which slots of a connection that rewires hold a synapse.
#pragma once

#include "image/logical_order.hpp"

namespace ranvier {

// The source in a slot, or none if it is free.
inline std::uint32_t source_in_slot(const core::ImageView& image, const core::Connection& connection,
                                    const std::uint64_t* words, core::Slot slot) {
  const core::Field& field = image.fields[connection.fields.first + core::source_field];
  const auto source = static_cast<std::uint32_t>(core::read_field(field, words, slot));
  return source < image.groups[connection.source].size ? source : core::none;
}

// As ImageView::stored_synapses, but without the slots that were free at the load.
inline std::uint64_t loaded_synapses(const core::ImageView& image, const RowSource& rows,
                                     const core::Connection& connection) {
  if (!connection.has_slots()) return image.stored_synapses(connection);
  std::uint64_t count = 0;
  LogicalOrder(image, rows, connection)
      .for_each([&](std::uint64_t, std::uint32_t, core::Slot slot, const std::uint64_t* words) {
        count += source_in_slot(image, connection, words, slot) != core::none ? 1 : 0;
      });
  return count;
}

}  // namespace ranvier

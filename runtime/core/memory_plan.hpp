// How the firmware's engine divides a board's RAM. The compiler and the firmware both work from this plan, so
// what one accepts the other can run.
#pragma once

#include <algorithm>

#include "core/budget.hpp"

namespace ranvier::core {

// The lanes of a block. Where memory is short a block has fewer, down to `embedded_lanes`.
constexpr uint32_t wide_embedded_lanes = 64;

// For each lane the engine lists a synapse, in 32 bytes, and so many sources that spike.
constexpr uint32_t listed_spikes_per_lane = 4;

// The firmware takes an upload into RAM only if this much is left for messages.
constexpr uint64_t upload_message_room = 1024;

struct MemoryPlan {
  uint64_t state_bytes = 0;
  uint64_t synmem_bytes = 0;   // of the connections that have a copy in RAM
  uint64_t working_bytes = 0;  // the interpreter's values, the sums for finish hooks, and small tables
  uint64_t message_bytes = 0;
  uint32_t lanes = embedded_lanes;

  [[nodiscard]] uint64_t engine_bytes() const { return state_bytes + synmem_bytes + working_bytes; }
  [[nodiscard]] uint64_t total_bytes() const { return engine_bytes() + message_bytes; }
};

// A connection that learns must have a copy in RAM. The others get one in their order while `room` lasts, so
// that a host can write them, and are otherwise read in place from the image. Calls
// visit(connection, has_copy). The plan's total exceeds `room` only if the image cannot run in it.
template <class Visit>
MemoryPlan plan_memory(const ImageView& image, uint64_t room, Visit visit) {
  const uint64_t longest = longest_program(image);
  const uint64_t lane_bytes = 4 * longest + 32 + 4 * listed_spikes_per_lane;
  MemoryPlan plan{.state_bytes = padded_bytes(4 * image.state_words()),
                  .working_bytes = 8 * image.connections.size() + padded_bytes(4 * finish_words(image)) +
                                   padded_bytes(longest) + lane_bytes * embedded_lanes,
                  .message_bytes = least_message_room(image)};
  for (const Connection& connection : image.connections)
    plan.synmem_bytes += image.learns(connection) ? 8 * connection.words : 0;
  for (const Connection& connection : image.connections) {
    MemoryPlan with_copy = plan;
    with_copy.synmem_bytes += 8 * connection.words;
    // A write is refused whole or not at all, so it should fit one message.
    with_copy.message_bytes = std::max(plan.message_bytes, 8 * connection.words + upload_message_room);
    const bool learns = image.learns(connection);
    const bool fits = !learns && with_copy.total_bytes() <= room;
    if (fits) plan = with_copy;
    visit(connection, learns || fits);
  }
  // Wider blocks gain little, so they get at most an eighth of the room, and leave the rest for messages.
  for (; plan.lanes < wide_embedded_lanes; plan.lanes *= 2) {
    const uint64_t more = lane_bytes * plan.lanes;
    if (2 * more > room / 8 || plan.total_bytes() + more > room) break;
    plan.working_bytes += more;
  }
  return plan;
}

inline MemoryPlan plan_memory(const ImageView& image, uint64_t room) {
  return plan_memory(image, room, [](const Connection&, bool) {});
}

}  // namespace ranvier::core

// An image's tables, read in place.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "core/format.hpp"
#include "core/opcodes.hpp"

namespace ranvier::core {

template <class T>
using ConstSpan = std::span<const T>;

template <class T>
constexpr std::span<T> slice(std::span<T> table, Range range) {
  return table.subspan(range.first, range.count);
}

struct DelayRange {
  uint32_t min = 0;
  uint32_t max = 0;

  [[nodiscard]] constexpr uint32_t count() const { return max - min + 1; }
};

struct ImageView : Sections<ConstSpan> {
  uint64_t map_hash = 0;

  [[nodiscard]] std::string_view name(Range range) const { return {text.data() + range.first, range.count}; }

  [[nodiscard]] uint64_t state_words() const {
    return variables.empty() ? 0 : variables.back().offset + variables.back().words();
  }

  [[nodiscard]] DelayRange delays(const Connection& connection) const {
    const Field field = delay_field(connection);
    if (field.is_learnt_delay != 0) return {0, (1U << field.width) - 1};
    return {static_cast<uint32_t>(field.min), static_cast<uint32_t>(field.max)};
  }

  [[nodiscard]] std::span<const uint64_t> words(const Connection& connection) const {
    return synmem.subspan(connection.first_word, connection.words);
  }

  // The rows that a segment has, or for indexed rows may have.
  [[nodiscard]] uint32_t row_count(const Connection& connection) const {
    if (connection.addressing == RANVIER_NO_SYNAPSES) return 0;
    if (connection.addressing == RANVIER_SHARED_KERNEL) return connection.kernel.rows();
    return connection.has_slots() ? connection.capacity() : groups[connection.source].size;
  }

  // A shared kernel counts once on each core.
  [[nodiscard]] uint64_t stored_synapses(const Connection& connection) const {
    uint64_t synapses = 0;
    for (const Segment& segment : slice(segments, connection.segments)) synapses += segment.synapses;
    return synapses;
  }

  // An upper bound on the synapses that spikes can pass through.
  [[nodiscard]] uint64_t reachable_synapses(const Connection& connection) const {
    if (connection.addressing != RANVIER_SHARED_KERNEL) return stored_synapses(connection);
    return uint64_t{groups[connection.source].size} * connection.kernel.taps() * connection.kernel.columns();
  }

  // With no delay field, a constant 0.
  [[nodiscard]] Field delay_field(const Connection& connection) const {
    return connection.delay_field == none ? Field{}
                                          : fields[connection.fields.first + connection.delay_field];
  }

  // Whether a write may change a field, which is counted from its connection's first.
  [[nodiscard]] bool is_changeable(const Connection& connection, uint32_t field) const {
    const Field& record = fields[connection.fields.first + field];
    return record.width != 0 && (field != connection.delay_field || record.is_learnt_delay != 0);
  }

  // Whether a pass stores any of its fields.
  [[nodiscard]] bool learns(const Connection& connection) const;
  // Whether a pass reduces its synapses into a variable of that side.
  [[nodiscard]] bool reduces_into(const Connection& connection, uint32_t side) const;
  // The ranvier_feature bits that it needs.
  [[nodiscard]] uint32_t features(const Connection& connection) const;

  // The variable that takes a DA's carries, or none.
  [[nodiscard]] uint32_t carries_of(uint32_t accumulator) const {
    const uint32_t next = accumulator + 1;
    return next < variables.size() && variables[next].role == RANVIER_ACCUMULATOR &&
                   variables[next].holds_carries()
               ? next
               : none;
  }

  // One more than the highest number of a check, or 0.
  [[nodiscard]] uint32_t check_count() const;
  // The lowest version of the format that holds it, so that a board with older firmware runs what it can.
  [[nodiscard]] uint32_t least_version() const;
  [[nodiscard]] bool has_floats() const;  // in its microcode

  // Writes a variable's values as they are before step 1.
  void initialise(const Variable& variable, int32_t* values) const;
};

// Why an image was refused.
struct Fault {
  const char* cause = nullptr;
  enum class In : std::uint8_t { image, group, connection, core } in = In::image;
  uint32_t index = 0;
  bool has_numbers = false;
  uint64_t found = 0;
  uint64_t allowed = 0;

  explicit operator bool() const { return cause != nullptr; }
};

constexpr Fault numbered_fault(const char* cause, uint64_t found, uint64_t allowed) {
  return {.cause = cause, .has_numbers = true, .found = found, .allowed = allowed};
}

constexpr uint64_t padded_bytes(uint64_t bytes) { return (bytes + 7) / 8 * 8; }

// Finds the sections of 8-aligned bytes, without looking into them.
Fault locate_sections(std::span<const std::byte> bytes, ImageView& view);

// The header that these bytes should have. Their sections must have been located.
Header sealed_header(std::span<const std::byte> bytes);

}  // namespace ranvier::core

// Growable tables, from which the driver builds shards and metadata images.
#pragma once

#include <string>

#include "core/text_trailer.hpp"
#include "mpi/partition.hpp"
#include "mpi/synapse_layout.hpp"

namespace ranvier::mpi {

template <class T>
using Table = std::vector<T>;

struct Tables : core::Sections<Table> {
  // Adds records to a table, and returns where they lie.
  template <class T>
  static core::Range add(Table<T>& table, std::span<const T> records) {
    table.insert(table.end(), records.begin(), records.end());
    return {static_cast<uint32_t>(table.size() - records.size()), static_cast<uint32_t>(records.size())};
  }

  // A board of `chips` ranks, whose cores have only the limits of the format.
  void set_profile(uint32_t chips, uint32_t cores_per_chip) {
    constexpr uint64_t most_words = uint64_t{1} << 40;
    const std::string notes(text.begin() + static_cast<std::ptrdiff_t>(core::notes_start(text)), text.end());
    profile = {{add(text, std::span<const char>(std::string_view("mpi"))),
                chips,
                cores_per_chip,
                {core::max_group_size, core::max_state_words, core::max_state_words, most_words, most_words,
                 core::max_delay, core::max_program_length}}};
    add(text, std::span(notes));  // readers look for the notes at the end of the text
  }

  // Moves a connection's fields to follow an index of another width.
  void set_index_bits(core::Connection& connection, uint32_t bits) {
    const SynapseLayout moved = SynapseLayout(view(), connection).with_index_bits(bits);
    std::ranges::copy(moved.fields, fields.begin() + connection.fields.first);
    connection.synapse_bits = moved.bits;
    connection.index_bits = bits;
  }

  [[nodiscard]] core::ImageView view() const {
    core::ImageView image;
    core::visit_sections([](auto& span, const auto& table) { span = table; }, image, *this);
    return image;
  }
};

}  // namespace ranvier::mpi

// The C functions for drivers against the runtime's own codec, on the layouts that features bring.
#include <ranvier/abi/image_helpers.h>

#include "core/segment_view.hpp"
#include "image/slots.hpp"
#include "support/harness.hpp"

using namespace test;

TEST_SUITE_BEGIN("image_helpers");

TEST_CASE("wide synapses, slots and learnt delays") {
  const Image image = build(parse(R"(
    populations.a = {model = "listener", shape = [11]}
    connections.dense = {type = "reducer", from = "a", to = "a", wiring = "dense"}
    connections.indexed = {type = "reducer", from = "a", to = "a"}
    connections.late = {type = "arrivals", from = "a", to = "a", learns = true}
    connections.slots = {type = "reducer", from = "a", to = "a", wiring = "slots"})"),
                            small_cores(4));
  const core::ImageView& view = image.view();
  ranvier_sections sections{};
  REQUIRE(ranvier_locate_sections(image.bytes().data(), image.bytes().size(), &sections) == nullptr);
  for (std::uint32_t index = 0; index < sections.connection_count; ++index) {
    CAPTURE(index);
    const core::Connection& connection = view.connections[index];
    const ranvier_image_connection* own = &sections.connections[index];
    const std::uint64_t* words = view.words(connection).data();
    CHECK(ranvier_longest_delay(&sections, own) == view.delays(connection).max);
    std::vector<std::uint64_t> written(connection.words), expected(connection.words);
    for (std::uint32_t segment = own->segments.first; segment < connection.segments.end(); ++segment) {
      const core::SegmentView rows(view, connection, view.segments[segment]);
      for (std::uint32_t number = 0; number < rows.row_count(); ++number) {
        const ranvier_image_axon row =
            ranvier_segment_row(&sections, own, &sections.segments[segment], number);
        std::uint32_t synapse = 0;
        rows.for_each_stored(rows.row(number), [&](std::uint32_t target, core::Slot slot) {
          CHECK(ranvier_synapse_target(&sections, own, &sections.segments[segment], &row, synapse) == target);
          const ranvier_place place = ranvier_synapse_place(own, &row, synapse++);
          if (connection.has_slots())
            CHECK(ranvier_slot_source(&sections, own, words, place) ==
                  source_in_slot(view, connection, words, slot));
          for (std::uint32_t i = 0; i < connection.fields.count; ++i) {
            const core::Field& field = view.fields[connection.fields.first + i];
            const ranvier_image_field* own_field = &sections.fields[connection.fields.first + i];
            CHECK((ranvier_is_changeable(&sections, own, i) != 0) == view.is_changeable(connection, i));
            CHECK(ranvier_read_field(own_field, words, place) == core::read_field(field, words, slot));
            ranvier_write_field(own_field, written.data(), place, -7 * static_cast<int>(target + i));
            core::write_field(field, expected.data(), slot, -7 * static_cast<int>(target + i));
          }
        });
      }
    }
    CHECK(written == expected);
  }
}

TEST_SUITE_END();

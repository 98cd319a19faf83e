#include "mpi/whole_image.hpp"

#include "core/segment_view.hpp"
#include "support/image_bytes.hpp"

namespace ranvier::mpi {
namespace {

// Where a connection's fields lie in a synapse.
uint64_t field_mask(const core::Connection& connection) {
  const uint32_t bits = connection.synapse_bits;
  return (bits == 64 ? ~uint64_t{0} : core::low_bits(bits)) & ~core::low_bits(connection.index_bits);
}

// Calls visit(row without its fields, slots), having joined the cores' parts of each row.
template <class Visit>
void for_each_joined_row(const core::ImageView& whole, const core::Connection& connection, core::Range rows,
                         Visit visit) {
  std::vector<std::pair<core::SegmentView, uint32_t>> cursors;
  for (const core::Segment& segment : core::slice(whole.segments, connection.segments)) {
    const core::SegmentView view(whole, connection, segment);
    cursors.emplace_back(view, view.first_row_from(rows.first));
    if (connection.addressing == RANVIER_SHARED_KERNEL) break;
  }
  std::vector<uint32_t> targets;
  std::vector<core::Slot> slots;
  for (uint32_t source = rows.first; source < rows.end(); ++source) {
    targets.clear();
    slots.clear();
    for (auto& [view, next] : cursors) {
      if (next == view.row_count() || view.row(next).source != source) continue;
      view.for_each_stored(view.row(next++), [&](uint32_t target, core::Slot slot) {
        targets.push_back(target);
        slots.push_back(slot);
      });
    }
    visit(ranvier_wired_row{source, slots.size(), connection.index_bits != 0 ? targets.data() : nullptr,
                            nullptr},
          slots);
  }
}

// Calls visit(slot in the image, slot in the metadata image, target index there) for each synapse that a rank
// stores.
template <class Visit>
void for_each_slot_pair(const core::ImageView& whole, const Partition& partition,
                        const MetadataImage& metadata, uint32_t index, Visit visit) {
  const core::Connection& connection = whole.connections[index];
  const core::Packing packing(metadata.image.connections[index].synapse_bits);
  if (connection.synapse_bits == 0) return;
  std::vector<uint64_t> next_words(partition.ranks());
  for (const core::Segment& segment : metadata.segments_of(index))
    next_words[metadata.rank_of(segment)] = segment.first_word;
  for_each_joined_row(
      whole, connection, {0, row_count(whole, connection)},
      [&](const ranvier_wired_row& row, const std::vector<core::Slot>& slots) {
        for_each_owner(partition, connection, row, [&](uint32_t rank, uint64_t first, uint64_t count) {
          const uint32_t first_neuron = partition.neurons(connection.target, rank).first;
          core::Slot slot{next_words[rank], 0};
          for (uint64_t i = first; i < first + count; ++i, packing.advance(slot))
            visit(slots[i], slot, row.targets == nullptr ? 0 : row.targets[i] - first_neuron);
          next_words[rank] += packing.row_words(count);
        });
      });
}

}  // namespace

std::vector<uint64_t> tables_of(const core::ImageView& whole) {
  core::ImageView tables = whole;
  tables.cores = {};
  tables.segments = {};
  tables.axons = {};
  tables.synmem = {};
  tables.operator_state = {};
  tables.saved_state = {};
  return image_bytes(tables);
}

void read_rows(const core::ImageView& whole, uint32_t connection, core::Range rows, const VisitRow& visit) {
  const core::Connection& record = whole.connections[connection];
  const uint64_t mask = field_mask(record);
  const uint64_t* words = whole.words(record).data();
  std::vector<uint64_t> fields;
  for_each_joined_row(whole, record, rows, [&](ranvier_wired_row row, const std::vector<core::Slot>& slots) {
    fields.clear();
    for (const core::Slot slot : slots) fields.push_back(mask == 0 ? 0 : words[slot.word] >> slot.bit & mask);
    row.fields = fields.data();
    visit(row);
  });
}

void copy_fields(const core::Connection& from, const uint64_t* from_words, core::Slot from_slot,
                 const core::Connection& to, uint64_t* to_words, core::Slot to_slot) {
  const uint64_t mask = field_mask(to);
  const uint64_t fields =
      from_words[from_slot.word] >> from_slot.bit >> from.index_bits << to.index_bits & mask;
  to_words[to_slot.word] = (to_words[to_slot.word] & ~(mask << to_slot.bit)) | fields << to_slot.bit;
}

std::vector<uint64_t> to_metadata_layout(const core::ImageView& whole, const Partition& partition,
                                         const MetadataImage& metadata, uint32_t connection,
                                         const uint64_t* words) {
  const core::Connection& from = whole.connections[connection];
  const core::Connection& to = metadata.image.connections[connection];
  std::vector<uint64_t> converted(to.words);
  for_each_slot_pair(whole, partition, metadata, connection,
                     [&, mask = field_mask(from)](core::Slot given, core::Slot slot, uint32_t index) {
                       const uint64_t fields =
                           (words[given.word] >> given.bit & mask) >> from.index_bits << to.index_bits;
                       converted[slot.word] |= (fields | index) << slot.bit;
                     });
  return converted;
}

std::vector<uint64_t> from_metadata_layout(const core::ImageView& whole, const Partition& partition,
                                           const MetadataImage& metadata, uint32_t connection,
                                           const uint64_t* words) {
  const core::Connection& from = metadata.image.connections[connection];
  const core::Connection& to = whole.connections[connection];
  std::vector<uint64_t> converted(whole.words(to).begin(), whole.words(to).end());
  for_each_slot_pair(whole, partition, metadata, connection,
                     [&](core::Slot slot, core::Slot given, uint32_t) {
                       copy_fields(from, words, given, to, converted.data(), slot);
                     });
  if (to.addressing != RANVIER_SHARED_KERNEL) return converted;
  for (const core::Segment& copy : core::slice(whole.segments, to.segments).subspan(1))
    std::copy_n(converted.data(), copy.words, converted.data() + copy.first_word);
  return converted;
}

}  // namespace ranvier::mpi

#include "mpi/whole_image.hpp"

#include "core/segment_view.hpp"
#include "mpi/synapse_layout.hpp"
#include "support/image_bytes.hpp"

namespace ranvier::mpi {
namespace {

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
      whole, connection, {0, whole.row_count(connection)},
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
  const FieldCopier copy_fields({whole, record}, {whole, record});
  const uint64_t each = core::Packing(record.synapse_bits).words_each();
  const uint64_t* words = whole.words(record).data();
  std::vector<uint64_t> fields;
  for_each_joined_row(whole, record, rows, [&](ranvier_wired_row row, const std::vector<core::Slot>& slots) {
    fields.assign(slots.size() * each, 0);
    for (std::size_t i = 0; i < slots.size(); ++i) copy_fields(words, slots[i], fields.data(), {i * each, 0});
    row.fields = fields.data();
    visit(row);
  });
}

std::vector<uint64_t> to_metadata_layout(const core::ImageView& whole, const Partition& partition,
                                         const MetadataImage& metadata, uint32_t connection,
                                         const uint64_t* words) {
  const core::Connection& from = whole.connections[connection];
  const core::Connection& to = metadata.image.connections[connection];
  std::vector<uint64_t> converted(to.words);
  const FieldCopier copy_fields({whole, from}, {metadata.image, to});
  for_each_slot_pair(whole, partition, metadata, connection,
                     [&](core::Slot given, core::Slot slot, uint32_t index) {
                       converted[slot.word] |= uint64_t{index} << slot.bit;
                       copy_fields(words, given, converted.data(), slot);
                     });
  return converted;
}

std::vector<uint64_t> from_metadata_layout(const core::ImageView& whole, const Partition& partition,
                                           const MetadataImage& metadata, uint32_t connection,
                                           const uint64_t* words) {
  const core::Connection& from = metadata.image.connections[connection];
  const core::Connection& to = whole.connections[connection];
  std::vector<uint64_t> converted(whole.words(to).begin(), whole.words(to).end());
  const FieldCopier copy_fields({metadata.image, from}, {whole, to});
  for_each_slot_pair(whole, partition, metadata, connection,
                     [&](core::Slot slot, core::Slot given, uint32_t) {
                       copy_fields(words, given, converted.data(), slot);
                     });
  if (to.addressing != RANVIER_SHARED_KERNEL) return converted;
  for (const core::Segment& copy : core::slice(whole.segments, to.segments).subspan(1))
    std::copy_n(converted.data(), copy.words, converted.data() + copy.first_word);
  return converted;
}

}  // namespace ranvier::mpi

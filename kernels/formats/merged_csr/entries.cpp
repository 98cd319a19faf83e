#include "formats/merged_csr/entries.hpp"

#include <cstring>
#include <numeric>
#include <ranges>

#include "support/float_mode.hpp"
#include "support/parallel.hpp"

namespace ranvier::kernels {

using std::uint32_t;
using std::uint64_t;

// Makes the entries of one connection.
class MergedEntries::Encoder {
 public:
  Encoder(const Program& program, const MergedMatrix& matrix, uint32_t index, const uint64_t* words)
      : tiling(program.groups[program.image.connections[index].target].tiling),
        words_(words),
        weights_(matrix.has_weights ? &matrix.weights.at(index) : nullptr),
        delays_(program.image.delay_field(program.image.connections[index])),
        least_delay_(matrix.least_delay),
        slot_stride_(program.ring.stride),
        worker_stride_(matrix.is_pushed ? program.ring.worker_stride : 0),
        weight_shift_(matrix.weight_shift),
        place_bits_(matrix.place_bits) {
    const Buffer& sums = program.buffers[program.image.connections[index].accumulator];
    first_place_ = (sums.fused_into != none ? program.buffers[sums.fused_into] : sums).ring_place.value_or(0);
  }

  [[nodiscard]] uint32_t lane_of(uint32_t target) const { return tiling.lane_of(static_cast<int>(target)); }

  [[nodiscard]] uint64_t entry(uint32_t lane, core::Slot slot) const {
    const uint32_t tile = tiling.tile;
    const uint64_t place = (core::read_field(delays_, words_, slot) - least_delay_) * slot_stride_ +
                           first_place_ + lane % tile + (tiling.first_worker + lane / tile) * worker_stride_;
    if (weights_ == nullptr) return place;
    return place | static_cast<uint64_t>(weights_->at(words_, slot) >> weight_shift_) << place_bits_;
  }

  const Tiling tiling;

 private:
  const uint64_t* words_;
  const FixedWeights* weights_;
  DefaultFloatMode mode_;  // for weights that are computed from floats
  core::Field delays_;
  uint32_t least_delay_;
  uint64_t slot_stride_;
  uint64_t worker_stride_;
  uint32_t weight_shift_;
  int place_bits_;
  uint64_t first_place_;
};

MergedEntries::MergedEntries(const Program& program, const MergedMatrix& matrix, Memory& memory)
    : program_(program), matrix_(matrix), row_ptr_(program.buffers[matrix.row_ptr].elements()) {
  for (const auto& [connection, weights] : matrix.weights)
    words_.emplace(connection, image_.words(image_.connections[connection]));
  std::vector<Chunk> chunks;
  for (const auto& [group, connections] : matrix.outgoing) add_chunks(group, chunks);
  parallel_for(chunks.size(), 0, [&](uint32_t i) { count_chunk(chunks[i]); });
  std::partial_sum(row_ptr_.begin(), row_ptr_.end(), row_ptr_.begin());
  memory.fill(program.buffers[matrix.row_ptr], row_ptr_);
  fill_chunks(memory, chunks);
  fill_bounds(memory);
}

uint64_t MergedEntries::outgoing_synapses(uint32_t group) const {
  uint64_t count = 0;
  for (const uint32_t connection : matrix_.outgoing.at(group))
    count += image_.stored_synapses(image_.connections[connection]);
  return count;
}

void MergedEntries::add_chunks(uint32_t group, std::vector<Chunk>& chunks) const {
  constexpr uint64_t chunk_items = 1 << 20;
  const uint32_t size = image_.groups[group].size;
  const uint64_t items = uint64_t{size} * matrix_.row_parts + outgoing_synapses(group);
  const auto count =
      static_cast<uint32_t>(std::min<uint64_t>(items / chunk_items + 1, std::min(size, 1024U)));
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t first = piece_start(size, count, i);
    chunks.push_back({group, {first, piece_start(size, count, i + 1) - first}});
  }
}

uint64_t MergedEntries::part_number(uint32_t group, uint32_t source, uint32_t part) const {
  const uint64_t id = program_.groups[group].tiling.first_id + source;
  return matrix_.is_worker_major ? uint64_t{part} * matrix_.sources + id : id * matrix_.row_parts + part;
}

void MergedEntries::count_chunk(const Chunk& chunk) {
  const uint64_t stride = part_number(chunk.group, 0, 1) - part_number(chunk.group, 0, 0);
  for (const uint32_t index : matrix_.outgoing.at(chunk.group)) {
    const Tiling tiling = program_.groups[image_.connections[index].target].tiling;
    for_each_row_from(
        image_, image_.connections[index], chunk.sources,
        [&](uint32_t, const core::SegmentView& view, uint32_t i) {
          const core::Axon row = view.row(i);
          uint32_t* lengths = &row_ptr_[part_number(chunk.group, row.source, 0) + 1];
          if (matrix_.row_parts == 1) {
            *lengths += row.synapses;
            return;
          }
          view.for_each_stored(row, [&](uint32_t target, core::Slot) {
            ++lengths[matrix_.part_of(tiling, tiling.lane_of(static_cast<int>(target))) * stride];
          });
        });
  }
}

void MergedEntries::fill_chunks(Memory& memory, const std::vector<Chunk>& chunks) {
  const uint32_t bytes = program_.buffers[matrix_.entries].bytes;
  parallel_for(chunks.size(), 0, [&](uint32_t i) {
    if (bytes == 2) fill_chunk<std::uint16_t>(memory, chunks[i]);
    if (bytes == 4) fill_chunk<uint32_t>(memory, chunks[i]);
    if (bytes == 8) fill_chunk<uint64_t>(memory, chunks[i]);
    if (matrix_.peaks != none) fill_peaks(memory, chunks[i]);
  });
}

// The synapses of a repeated pair lie together, and count as one.
void MergedEntries::fill_peaks(Memory& memory, const Chunk& chunk) {
  const DefaultFloatMode mode;
  std::vector<uint32_t> peaks(chunk.sources.count);
  for (const uint32_t index : matrix_.outgoing.at(chunk.group)) {
    const FixedWeights& weights = matrix_.weights.at(index);
    const uint64_t* const words = words_.at(index).whole();
    std::vector<uint64_t> own(peaks.size());
    for_each_row_from(image_, image_.connections[index], chunk.sources,
                      [&](uint32_t, const core::SegmentView& view, uint32_t i) {
                        const core::Axon row = view.row(i);
                        uint32_t last = none;
                        uint64_t pair = 0, peak = own[row.source - chunk.sources.first];
                        view.for_each_stored(row, [&](uint32_t target, core::Slot slot) {
                          if (std::exchange(last, target) != target) pair = 0;
                          pair += std::abs(std::int64_t{weights.at(words, slot)});
                          peak = std::max(peak, pair);
                        });
                        own[row.source - chunk.sources.first] = peak;
                      });
    for (std::size_t i = 0; i < peaks.size(); ++i)
      peaks[i] = static_cast<uint32_t>(std::min<uint64_t>(peaks[i] + own[i], UINT32_MAX));
  }
  const uint64_t first = program_.groups[chunk.group].tiling.first_id + chunk.sources.first;
  memory.put({program_.buffers[matrix_.peaks].offset + 4 * first, 4 * peaks.size()}, peaks.data());
}

template <class Entry>
void MergedEntries::fill_chunk(Memory& memory, const Chunk& chunk) {
  const uint64_t parts = matrix_.row_parts;
  // The chunk's entries are built side by side, though they may belong in one run for each worker.
  std::vector<core::Range> runs;
  std::vector<uint32_t> next(chunk.sources.count * parts);  // [source][part]
  uint32_t total = 0;
  for (uint32_t part = 0; part < parts; ++part) {
    if (part == 0 || matrix_.is_worker_major) {
      const uint32_t first = row_ptr_[part_number(chunk.group, chunk.sources.first, part)];
      runs.push_back({first, row_ptr_[part_number(chunk.group, chunk.sources.end(), part)] - first});
      total += runs.back().count;
    }
    for (uint32_t i = 0; i < chunk.sources.count; ++i)
      next[i * parts + part] =
          row_ptr_[part_number(chunk.group, chunk.sources.first + i, part)] + total - runs.back().end();
  }

  std::vector<Entry> entries(total);
  for (const uint32_t index : matrix_.outgoing.at(chunk.group)) {
    const Encoder encoder(program_, matrix_, index, words_.at(index).whole());
    for_each_row_from(image_, image_.connections[index], chunk.sources,
                      [&](uint32_t, const core::SegmentView& view, uint32_t i) {
                        const core::Axon row = view.row(i);
                        uint32_t* own = &next[(row.source - chunk.sources.first) * parts];
                        view.for_each_stored(row, [&](uint32_t target, core::Slot slot) {
                          const uint32_t lane = encoder.lane_of(target);
                          entries[own[matrix_.part_of(encoder.tiling, lane)]++] =
                              static_cast<Entry>(encoder.entry(lane, slot));
                        });
                      });
  }
  const Entry* built = entries.data();
  for (const core::Range run : runs) {
    memory.put(
        {program_.buffers[matrix_.entries].offset + run.first * sizeof(Entry), run.count * sizeof(Entry)},
        built);
    built += run.count;
  }
}

void MergedEntries::fill_bounds(Memory& memory) const {
  for (const auto& [group, buffer] : matrix_.bounds) {
    std::vector<std::int32_t> values;
    for (const uint32_t past : {0, 1}) {
      for (uint32_t i = 0; i < image_.groups[group].size; ++i)
        values.push_back(static_cast<std::int32_t>(row_ptr_[part_number(group, i + past, 0)]));
    }
    write_lanes(memory, program_.layout_of(buffer), values.data());
  }
}

// How many of a row's synapses lie in one part of the merged row.
uint32_t MergedEntries::count_in_part(const core::Connection& connection, const core::SegmentView& view,
                                      const core::Axon& row, uint32_t part) const {
  if (matrix_.row_parts == 1) return row.synapses;
  const Tiling& tiling = program_.groups[connection.target].tiling;
  if (tiling.is_transposed()) {
    uint32_t count = 0;
    view.for_each_stored(row, [&](uint32_t target, core::Slot) {
      count += matrix_.part_of(tiling, tiling.lane_of(static_cast<int>(target))) == part ? 1 : 0;
    });
    return count;
  }
  const uint32_t per_word = std::max(core::Packing(connection.synapse_bits).per_word(), 1U);
  const auto part_at = [&](uint32_t k) {
    const core::Slot slot{row.first_word + k / per_word, k % per_word * connection.synapse_bits};
    const bool is_indexed = connection.addressing == RANVIER_INDEXED_ROWS;
    const uint32_t place =
        is_indexed ? core::read_field(core::index_field(connection), image_.words(connection).data(), slot)
                   : k;
    return matrix_.part_of(tiling, view.neurons().first + place);
  };
  return static_cast<uint32_t>(
      std::ranges::equal_range(std::views::iota(0U, row.synapses), part, {}, part_at).size());
}

// The index of the first entry that some synapses have in one part of their source's row.
uint64_t MergedEntries::first_entry(uint32_t connection, const RowPart& synapses, uint32_t part) const {
  const uint32_t group = image_.connections[connection].source, source = synapses.axon.source;
  uint64_t index = row_ptr_[part_number(group, source, part)];
  for (const uint32_t earlier : matrix_.outgoing.at(group)) {
    if (earlier > connection) break;
    for_each_row_from(image_, image_.connections[earlier], {source, 1},
                      [&](uint32_t segment, const core::SegmentView& view, uint32_t i) {
                        core::Axon row = view.row(i);
                        if (earlier == connection && segment >= synapses.segment)
                          row.synapses = segment == synapses.segment ? synapses.first : 0;
                        index += count_in_part(image_.connections[earlier], view, row, part);
                      });
  }
  return index;
}

void MergedEntries::patch(Memory& memory, uint32_t index, std::span<const WordRange> ranges) {
  const core::Connection& connection = image_.connections[index];
  const Buffer& entries = program_.buffers[matrix_.entries];
  const Encoder encoder(program_, matrix_, index, words_.at(index).open({}));
  std::vector<uint64_t> indices, rows;
  std::vector<std::byte> values;
  const auto patch_part = [&](const RowPart& synapses) {
    const core::SegmentView view(image_, connection,
                                 image_.segments[connection.segments.first + synapses.segment]);
    const uint32_t skipped = connection.addressing == RANVIER_INDEXED_ROWS ? 0 : synapses.first;
    rows.push_back(program_.groups[connection.source].tiling.first_id + synapses.axon.source);
    std::map<uint32_t, uint64_t> next;  // by part
    view.for_each_stored({synapses.slot.word, synapses.axon.source, synapses.count}, [&](uint32_t target,
                                                                                         core::Slot slot) {
      const uint32_t lane = encoder.lane_of(target + skipped), part = matrix_.part_of(encoder.tiling, lane);
      if (!next.contains(part)) next[part] = first_entry(index, synapses, part);
      indices.push_back(next[part]++);
      const uint64_t entry = encoder.entry(lane, slot);
      values.resize(values.size() + entries.bytes);
      std::memcpy(&values[values.size() - entries.bytes], &entry, entries.bytes);
    });
  };
  for (const WordRange range : ranges) for_each_row_part(image_, connection, range, patch_part);
  memory.scatter(entries, indices, values.data());
  // Finding these rows' new peaks would cost more than the write, so they get none.
  if (matrix_.peaks != none)
    memory.scatter(program_.buffers[matrix_.peaks], rows, std::vector(rows.size(), UINT32_MAX).data());
}

void MergedEntries::read(uint32_t connection, std::span<const WordRange> ranges, uint64_t* words) const {
  for (const WordRange range : ranges) words = words_.at(connection).read(range, words);
}

void MergedEntries::write(Memory& memory, uint32_t index, std::span<const WordRange> ranges,
                          const uint64_t* words) {
  const core::Connection& connection = image_.connections[index];
  std::vector<WordRange> changed;
  uint64_t changed_words = 0;
  std::array<uint64_t, 512> before{};
  for (const WordRange range : ranges) {
    for (WordRange part{range.first, 0}; part.first < range.end();
         part.first += part.count, words += part.count) {
      part.count = std::min<uint64_t>(before.size(), range.end() - part.first);
      if (std::equal(before.data(), words_.at(index).read(part, before.data()), words)) continue;
      std::copy_n(words, part.count, words_.at(index).open(part) + part.first);
      changed.push_back(part);
      changed_words += part.count;
    }
  }
  if (changed.empty() || !matrix_.has_weights) return;
  // Finding one entry costs about as much as making 16 of them in order.
  if (16 * changed_words * core::Packing(connection.synapse_bits).per_word() <
      outgoing_synapses(connection.source))
    return patch(memory, index, changed);
  for (const uint32_t sibling : matrix_.outgoing.at(connection.source)) words_.at(sibling).whole();
  std::vector<Chunk> chunks;
  add_chunks(connection.source, chunks);
  fill_chunks(memory, chunks);
}

}  // namespace ranvier::kernels

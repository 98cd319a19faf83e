#include "codegen/fabric_rows.hpp"

#include <numeric>

#include "core/segment_view.hpp"
#include "support/parallel.hpp"

namespace ranvier::kernels {

using std::uint32_t;
using std::uint64_t;

void FabricRows::add_chunks(uint32_t group, std::vector<Chunk>& chunks) const {
  constexpr uint64_t chunk_items = 1 << 20;
  const uint32_t size = image_.groups[group].size;
  uint64_t items = uint64_t{size} * plan_.fabric.row_pieces;
  for (const uint32_t connection : plan_.fabric.outgoing.at(group)) {
    items += image_.stored_synapses(image_.connections[connection]);
  }
  const auto count =
      static_cast<uint32_t>(std::min<uint64_t>(items / chunk_items + 1, std::min(size, 1024U)));
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t first = piece_start(size, count, i);
    chunks.push_back({group, {first, piece_start(size, count, i + 1) - first}});
  }
}

// Calls visit(connection), and what that returns with (segment, row) for each of the connection's rows.
template <class Visit>
void FabricRows::for_each_row(const Chunk& chunk, Visit visit) const {
  for (const uint32_t index : plan_.fabric.outgoing.at(chunk.group)) {
    const core::Connection& connection = image_.connections[index];
    const auto visit_row = visit(index);
    for (const core::Segment& segment : core::slice(image_.segments, connection.segments)) {
      const core::SegmentView view(image_, connection, segment);
      for (uint32_t i = view.first_row_from(chunk.sources.first); i < view.row_count(); ++i) {
        const core::Axon row = view.row(i);
        if (row.source >= chunk.sources.end()) break;
        visit_row(view, row);
      }
    }
  }
}

// A GPU's blocks read a row together, after one prefetch. A CPU's thread does better if its pieces lie
// together, on few pages.
uint64_t FabricRows::piece_number(uint32_t group, uint32_t source, uint32_t piece) const {
  const uint64_t id = plan_.groups[group].tiling.first_id + source;
  return plan_.is_gpu ? id * plan_.fabric.row_pieces + piece
                      : uint64_t{piece} * plan_.fabric.layout.sources + id;
}

void FabricRows::count_chunk(const Chunk& chunk) {
  const uint64_t pitch = piece_number(chunk.group, 0, 1) - piece_number(chunk.group, 0, 0);
  for_each_row(chunk, [&](uint32_t connection) {
    const device::Tiling tiling = plan_.groups[image_.connections[connection].target].tiling;
    return [&, tiling](const core::SegmentView& view, const core::Axon& row) {
      const bool is_whole = plan_.fabric.row_pieces == 1;
      uint32_t* lengths =
          &starts_[piece_number(chunk.group, row.source, is_whole ? 0 : tiling.first_worker) + 1];
      if (is_whole) *lengths += row.synapses;
      if (!is_whole)
        view.for_each_stored(row,
                             [&](uint32_t target, core::Slot) { ++lengths[target / tiling.tile * pitch]; });
    };
  });
}

void FabricRows::fill() {
  std::vector<Chunk> chunks;
  for (const auto& [group, connections] : plan_.fabric.outgoing) add_chunks(group, chunks);
  starts_.resize(static_cast<uint64_t>(plan_.fabric.layout.sources) * plan_.fabric.row_pieces + 1);
  parallel_for(chunks.size(), 0, [&](uint32_t i) { count_chunk(chunks[i]); });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  memory_.put({plan_.fabric.layout.pieces, starts_.size() * 4}, starts_.data());
  fill_chunks(chunks);
}

void FabricRows::fill_chunks(const std::vector<Chunk>& chunks) {
  parallel_for(chunks.size(), 0, [&](uint32_t i) {
    if (plan_.fabric.entry_bytes == 2) fill_chunk<std::uint16_t>(chunks[i]);
    if (plan_.fabric.entry_bytes == 4) fill_chunk<uint32_t>(chunks[i]);
    if (plan_.fabric.entry_bytes == 8) fill_chunk<uint64_t>(chunks[i]);
  });
}

template <class Entry>
void FabricRows::fill_chunk(const Chunk& chunk) {
  const FabricPlan& fabric = plan_.fabric;
  const device::Fabric layout = fabric.layout;
  const uint64_t row_pieces = fabric.row_pieces;

  // The chunk's entries are built side by side, though they may belong in one run for each worker.
  std::vector<core::Range> runs;
  std::vector<uint32_t> next(chunk.sources.count * row_pieces);  // [source][piece]
  uint32_t total = 0;
  for (uint32_t piece = 0; piece < row_pieces; ++piece) {
    if (piece == 0 || !plan_.is_gpu) {
      const uint32_t first = starts_[piece_number(chunk.group, chunk.sources.first, piece)];
      runs.push_back({first, starts_[piece_number(chunk.group, chunk.sources.end(), piece)] - first});
      total += runs.back().count;
    }
    for (uint32_t i = 0; i < chunk.sources.count; ++i) {
      next[i * row_pieces + piece] =
          starts_[piece_number(chunk.group, chunk.sources.first + i, piece)] + total - runs.back().end();
    }
  }

  std::vector<Entry> entries(total);
  for_each_row(chunk, [&](uint32_t index) {
    const core::Connection& connection = image_.connections[index];
    return [&, tiling = plan_.groups[connection.target].tiling, delays = image_.delay_field(connection),
            lanes = fabric.places.at(connection.accumulator), weights = &fabric.weights.at(index),
            synmem = words(index)](const core::SegmentView& view, const core::Axon& row) {
      uint32_t* pieces = &next[(row.source - chunk.sources.first) * row_pieces];
      view.for_each_stored(row, [&](uint32_t target, core::Slot slot) {
        const uint32_t worker = tiling.first_worker + target / tiling.tile;
        uint64_t entry = core::read_field(delays, synmem, slot) * layout.slot_pitch + lanes +
                         target % tiling.tile + (layout.is_pushed ? worker * layout.worker_pitch : 0);
        if (layout.has_weights) {
          entry |= static_cast<uint64_t>(weights->at(synmem, slot) >> fabric.weight_shift)
                   << layout.place_bits;
        }
        entries[pieces[layout.is_pushed ? 0 : worker]++] = static_cast<Entry>(entry);
      });
    };
  });
  const Entry* built = entries.data();
  for (const core::Range run : runs) {
    memory_.put({layout.entries + run.first * sizeof(Entry), run.count * sizeof(Entry)}, built);
    built += run.count;
  }
}

std::vector<std::int32_t> FabricRows::bounds(uint32_t group) const {
  const uint32_t size = image_.groups[group].size;
  std::vector<std::int32_t> values;
  for (const uint32_t past : {0, 1}) {
    for (uint32_t i = 0; i < size; ++i)
      values.push_back(static_cast<std::int32_t>(starts_[piece_number(group, i + past, 0)]));
  }
  return values;
}

const uint64_t* FabricRows::words(uint32_t connection) const {
  const auto found = rewritten_.find(connection);
  return found != rewritten_.end() ? found->second.data()
                                   : image_.words(image_.connections[connection]).data();
}

void FabricRows::write(uint32_t connection, const uint64_t* words) {
  const uint64_t count = image_.connections[connection].words;
  if (std::equal(words, words + count, this->words(connection))) return;
  rewritten_[connection].assign(words, words + count);
  std::vector<Chunk> chunks;
  add_chunks(image_.connections[connection].source, chunks);
  fill_chunks(chunks);
}

}  // namespace ranvier::kernels

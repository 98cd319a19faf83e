// Finds the SynMem rows that hold some words or some targets, by binary search, so that a partial read or
// write need not scan its connection. The image must hold its axons and SynMem.
#pragma once

#include <algorithm>

#include "core/segment_view.hpp"

namespace ranvier::core {

// The synapses from a range of sources to a range of targets. Also a record of the wire protocol.
struct Submatrix {
  Range sources;
  Range targets;
};

// The first number in 0..count-1 for which `is_before` is false, or else `count`.
template <class Predicate>
constexpr uint32_t first_not(uint32_t count, Predicate is_before) {
  uint32_t low = 0;
  while (low < count) {
    const uint32_t middle = low + (count - low) / 2;
    is_before(middle) ? low = middle + 1 : count = middle;
  }
  return low;
}

// Calls visit(segment's view, row, first word, end word) for each row's part of the words first..end-1.
template <class Visit>
void for_each_row_in(const ImageView& image, const Connection& connection, uint64_t first, uint64_t end,
                     Visit visit) {
  const std::span<const Segment> segments = slice(image.segments, connection.segments);
  const Packing packing(connection.synapse_bits);
  while (first < end) {
    const Segment& segment = *(std::ranges::upper_bound(segments, first, {}, &Segment::first_word) - 1);
    const SegmentView view(image, connection, segment);
    uint32_t index = first_not(view.row_count(), [&](uint32_t i) { return view.row(i).first_word <= first; });
    for (--index; index < view.row_count() && first < end; ++index) {
      const Axon row = view.row(index);
      const uint64_t row_end = std::min(end, row.first_word + packing.row_words(row.synapses));
      visit(view, row, first, row_end);
      first = row_end;
    }
  }
}

// Cuts an indexed row down to the words that hold its synapses into some targets. The result starts on a word
// like any row, so it may begin with synapses into earlier targets. It has no synapses if the targets have
// none.
inline Axon narrowed_row(const Connection& connection, const uint64_t* words, Range neurons, const Axon& row,
                         Range targets) {
  if (targets.first <= neurons.first && targets.end() >= neurons.end()) return row;
  const Packing packing(connection.synapse_bits);
  const auto target_at = [&](uint32_t place) {
    return neurons.first + static_cast<uint32_t>(read_field(index_field(connection), words,
                                                            packing.slot_of(row.first_word, place)));
  };
  const uint32_t first = first_not(row.synapses, [&](uint32_t i) { return target_at(i) < targets.first; });
  if (first == row.synapses || target_at(first) >= targets.end()) return {row.first_word, row.source, 0};
  const uint32_t count =
      first_not(row.synapses - first, [&](uint32_t i) { return target_at(first + i) < targets.end(); });
  const Slot start = packing.slot_of(row.first_word, first);
  return {start.word, row.source, start.bit / connection.synapse_bits + count};
}

// Calls visit(narrowed row) for each indexed row of a segment that has synapses in the submatrix, by source,
// until it returns false.
template <class Visit>
void find_rows(const ImageView& image, const Connection& connection, const Segment& segment,
               const Submatrix& part, Visit visit) {
  const SegmentView view(image, connection, segment);
  const uint64_t* words = image.words(connection).data();
  for (uint32_t i = view.first_row_from(part.sources.first);
       i < view.row_count() && part.sources.contains(view.row(i).source); ++i) {
    const Axon row = narrowed_row(connection, words, view.neurons(), view.row(i), part.targets);
    if (row.synapses != 0 && !visit(row)) return;
  }
}

// Checks a search of one segment, which is counted from its connection's first. The submatrices must rise by
// source, and only those of a single source may share it, so that no search goes through the rows twice.
inline Fault check_search(const ImageView& image, uint32_t connection, uint32_t segment,
                          std::span<const Submatrix> parts) {
  if (connection >= image.connections.size()) return {"the image has no such connection"};
  const Connection& record = image.connections[connection];
  if (record.addressing != RANVIER_INDEXED_ROWS || segment >= record.segments.count)
    return {"the connection has no such segment of indexed rows"};
  const auto fits = [&](Range range, uint32_t group) {
    return uint64_t{range.first} + range.count <= image.groups[group].size;
  };
  Range last;
  for (const Submatrix& part : parts) {
    if (!fits(part.sources, record.source) || !fits(part.targets, record.target))
      return {"a search names sources or targets that do not exist"};
    const bool shares_source = part.sources.first == last.first && part.sources.count == 1 && last.count == 1;
    if (part.sources.first < last.end() && !shares_source)
      return {"the sources of a search overlap or do not rise"};
    last = part.sources;
  }
  return {};
}

}  // namespace ranvier::core

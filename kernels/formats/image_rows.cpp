#include "formats/image_rows.hpp"

#include <numeric>
#include <ranges>

#include "support/parallel.hpp"

namespace ranvier::kernels {

using std::uint32_t;
using std::uint64_t;

void for_each_row_part(const core::ImageView& image, const core::Connection& connection,
                       core::WordRange range, const std::function<void(const RowPart&)>& visit) {
  if (range.count == 0) return;
  const auto segments = core::slice(image.segments, connection.segments);
  const core::Packing packing(connection.synapse_bits);
  auto segment = static_cast<uint32_t>(
      std::ranges::upper_bound(segments, range.first, {}, &core::Segment::first_word) - segments.begin() - 1);
  for (; segment < segments.size() && segments[segment].first_word < range.end(); ++segment) {
    const core::SegmentView view(image, connection, segments[segment]);
    const auto rows = std::views::iota(0U, view.row_count());
    const auto later =
        std::ranges::upper_bound(rows, range.first, {}, [&](uint32_t i) { return view.row(i).first_word; });
    for (uint32_t i = std::max<uint32_t>(later - rows.begin(), 1) - 1; i < view.row_count(); ++i) {
      const core::Axon axon = view.row(i);
      if (axon.first_word >= range.end()) break;
      const uint64_t first = packing.synapses_in(std::max(axon.first_word, range.first) - axon.first_word);
      const uint64_t end = std::min<uint64_t>(
          axon.synapses, packing.synapses_in(range.end() - axon.first_word + packing.words_each() - 1));
      if (first >= end) continue;
      visit({segment, i, axon, static_cast<uint32_t>(first), static_cast<uint32_t>(end - first),
             packing.slot_of(axon.first_word, first)});
    }
  }
}

SourceOrder::SourceOrder(const core::ImageView& image, const core::Connection& connection)
    : source_starts_(image.groups[connection.source].size + 1), row_starts_(connection.segments.count) {
  const core::Range sources{0, image.groups[connection.source].size};
  for_each_row_from(image, connection, sources, [&](uint32_t, const core::SegmentView& view, uint32_t i) {
    source_starts_[view.row(i).source + 1] += view.row(i).synapses;
  });
  std::partial_sum(source_starts_.begin(), source_starts_.end(), source_starts_.begin());
  std::vector<uint32_t> next = source_starts_;
  for_each_row_from(image, connection, sources,
                    [&](uint32_t segment, const core::SegmentView& view, uint32_t i) {
                      row_starts_[segment].push_back(next[view.row(i).source]);
                      next[view.row(i).source] += view.row(i).synapses;
                    });
}

void SourceOrder::for_source_chunks(const std::function<void(core::Range)>& work) const {
  const auto sources = static_cast<uint32_t>(source_starts_.size() - 1);
  const uint32_t chunks = source_starts_.back() < 1 << 20 ? 1 : 64;
  parallel_for(chunks, 0, [&](uint32_t chunk) {
    const uint32_t first = piece_start(sources, chunks, chunk);
    work({first, piece_start(sources, chunks, chunk + 1) - first});
  });
}

}  // namespace ranvier::kernels

// Walks over a connection's rows as the image stores them, for the formats that convert them.
#pragma once

#include <functional>

#include "core/requests.hpp"
#include "core/segment_view.hpp"
#include "ir/buffer.hpp"

namespace ranvier::kernels {

// Consecutive synapses of one row of one segment.
struct RowPart {
  std::uint32_t segment;  // counted from the connection's first
  std::uint32_t row;      // in the segment
  core::Axon axon;
  std::uint32_t first;  // in the row
  std::uint32_t count;
  core::Slot slot;  // of the first
};

// Visits the synapses that have a word in a range of words, in order. It costs their number and two binary
// searches.
void for_each_row_part(const core::ImageView& image, const core::Connection& connection,
                       core::WordRange range, const std::function<void(const RowPart&)>& visit);

// Calls visit(segment, its view, row) for each row from some sources, segment by segment.
template <class Visit>
void for_each_row_from(const core::ImageView& image, const core::Connection& connection, core::Range sources,
                       Visit visit) {
  for (std::uint32_t segment = 0; segment < connection.segments.count; ++segment) {
    const core::SegmentView view(image, connection, image.segments[connection.segments.first + segment]);
    for (std::uint32_t i = view.first_row_from(sources.first); i < view.row_count(); ++i) {
      if (view.row(i).source >= sources.end()) break;
      visit(segment, view, i);
    }
  }
}

// Numbers a connection's indexed synapses as a CSR matrix does: by source, then target, then ordinal.
class SourceOrder {
 public:
  SourceOrder() = default;
  SourceOrder(const core::ImageView& image, const core::Connection& connection);

  [[nodiscard]] std::uint32_t start_of(std::uint32_t source) const { return source_starts_[source]; }
  [[nodiscard]] std::uint32_t start_of(const RowPart& part) const {
    return row_starts_[part.segment][part.row] + part.first;
  }

  // Calls visit(source, target, number) for every synapse. All of one source's calls come in order, on one
  // thread.
  template <class Visit>
  void for_each_synapse(const core::ImageView& image, const core::Connection& connection, Visit visit) const {
    for_source_chunks([&](core::Range sources) {
      for_each_row_from(image, connection, sources,
                        [&](std::uint32_t segment, const core::SegmentView& view, std::uint32_t i) {
                          const core::Axon row = view.row(i);
                          std::uint32_t number = row_starts_[segment][i];
                          view.for_each_stored(row, [&](std::uint32_t target, core::Slot) {
                            visit(row.source, target, number++);
                          });
                        });
    });
  }

 private:
  void for_source_chunks(const std::function<void(core::Range)>& work) const;

  std::vector<std::uint32_t> source_starts_;
  std::vector<std::vector<std::uint32_t>> row_starts_;  // by segment and row
};

}  // namespace ranvier::kernels

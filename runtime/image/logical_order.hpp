// Numbers a connection's stored synapses by source, target and ordinal, which no profile changes. A shared
// kernel has one number for each tap, and is visited on its first core.
#pragma once

#include <numeric>
#include <vector>

#include "core/segment_view.hpp"
#include "image/loan.hpp"
#include "support/parallel.hpp"

namespace ranvier {

class LogicalOrder {
 public:
  // Whole rows of one segment, whose words follow each other.
  struct Part {
    std::uint32_t segment;  // counted from the connection's first
    core::Range rows;
    ranvier_piece words;
    const std::uint64_t* loaded;  // the connection's words as they were loaded, good for these alone
  };

  LogicalOrder(const core::ImageView& image, const core::Connection& connection)
      : image_(image), connection_(connection), segments_(core::slice(image.segments, connection.segments)) {
    if (segments_.empty()) return;
    const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
    if (is_kernel) segments_ = segments_.first(1);
    starts_.resize((is_kernel ? segments_[0].rows : image.groups[connection.source].size) + 1);
    for_each_view(false, [&](const Part& part, const core::SegmentView& view) {
      for (std::uint32_t i = part.rows.first; i < part.rows.end(); ++i)
        starts_[view.row(i).source + 1] += view.row(i).synapses;
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  [[nodiscard]] std::uint64_t size() const { return starts_.back(); }
  // The number of each source's first synapse, and then the size.
  [[nodiscard]] std::span<const std::uint64_t> starts() const { return starts_; }

  // Calls visit(number, column, slot, words as loaded), in the order of the words.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_part([&](const Part& part, auto walk) {
      walk([&](std::uint64_t number, std::uint32_t column, core::Slot slot) {
        visit(number, column, slot, part.loaded);
      });
    });
  }

  // Calls visit(part, walk), which must call walk(visit(number, column, slot)) once.
  template <class Visit>
  void for_each_part(Visit visit) const {
    std::vector<std::uint64_t> next = starts_;
    for_each_view(true, [&](const Part& part, const core::SegmentView& view) {
      visit(part, [&](auto visit_synapse) {
        for (std::uint32_t index = part.rows.first; index < part.rows.end(); ++index) {
          const core::Axon row = view.row(index);
          std::uint64_t number = next[row.source];
          view.for_each_stored(
              row, [&](std::uint32_t column, core::Slot slot) { visit_synapse(number++, column, slot); });
          next[row.source] = number;
        }
      });
    });
  }

 private:
  // An outline's rows are borrowed a few MiB at a time.
  template <class Visit>
  void for_each_view(bool needs_words, Visit visit) const {
    constexpr std::uint64_t part_words = 1 << 18;
    const auto sources = static_cast<std::uint32_t>(starts_.size() - 1);
    for (std::uint32_t i = 0; i < segments_.size(); ++i) {
      const core::Segment& segment = segments_[i];
      Part part{i, {0, segment.rows}, segment_piece(image_, connection_, segment), nullptr};
      if (image_.lender == nullptr) {
        part.loaded = image_.words(connection_).data();
        visit(part, core::SegmentView(image_, connection_, segment));
        continue;
      }
      const auto parts =
          static_cast<std::uint32_t>(std::min<std::uint64_t>(segment.words / part_words + 1, sources));
      for (std::uint32_t k = 0; k < parts; ++k) {
        const std::uint32_t first = piece_start(sources, parts, k);
        const std::uint32_t end = piece_start(sources, parts, k + 1);
        Loan loan(image_, connection_, image_.cores[segment.core].neurons,
                  std::array{core::Range{first, end - first}});
        const core::SegmentView view(loan.view(), connection_,
                                     loan.view().segments[connection_.segments.first + i]);
        part.rows = {view.first_row_from(first), view.first_row_from(end) - view.first_row_from(first)};
        if (part.rows.count == 0) continue;
        const core::Axon last = view.row(part.rows.end() - 1);
        part.words.first = view.row(part.rows.first).first_word;
        part.words.count = last.first_word +
                           core::Packing(connection_.synapse_bits).row_words(last.synapses) -
                           part.words.first;
        if (needs_words) loan.fill({&part.words, 1});
        part.loaded = loan.view().words(connection_).data();
        visit(part, view);
      }
    }
  }

  const core::ImageView& image_;
  const core::Connection& connection_;
  std::span<const core::Segment> segments_;
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace ranvier

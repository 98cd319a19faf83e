// Numbers a connection's stored synapses by source, target and ordinal, which no profile changes. A shared
// kernel has one number for each tap, and is visited on its first core.
#pragma once

#include <numeric>
#include <optional>
#include <vector>

#include "core/segment_view.hpp"
#include "image/loan.hpp"

namespace ranvier {

class LogicalOrder {
 public:
  LogicalOrder(const core::ImageView& image, const core::Connection& connection)
      : image_(image), connection_(connection), segments_(connection.segments) {
    if (segments_.count == 0) return;
    const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
    if (is_kernel) segments_.count = 1;
    starts_.resize((is_kernel ? image.segments[segments_.first].rows : image.groups[connection.source].size) +
                   1);
    for_each_view(false, [&](const core::Segment&, const core::SegmentView& view, const std::uint64_t*) {
      for (std::uint32_t i = 0; i < view.row_count(); ++i)
        starts_[view.row(i).source + 1] += view.row(i).synapses;
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  [[nodiscard]] std::uint64_t size() const { return starts_.back(); }
  // The number of each source's first synapse, and then the size.
  [[nodiscard]] std::span<const std::uint64_t> starts() const { return starts_; }

  // Calls visit(number, column, slot, the connection's words as loaded), in the order of the words.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_segment([&](const core::Segment&, const std::uint64_t* loaded, auto for_each_synapse) {
      for_each_synapse([&](std::uint64_t number, std::uint32_t column, core::Slot slot) {
        visit(number, column, slot, loaded);
      });
    });
  }

  // Calls visit(segment, words as loaded, walk). The words are good for that segment and that call, which
  // must call walk(visit(number, column, slot)) once.
  template <class Visit>
  void for_each_segment(Visit visit) const {
    std::vector<std::uint64_t> next = starts_;
    for_each_view(
        true, [&](const core::Segment& segment, const core::SegmentView& view, const std::uint64_t* loaded) {
          visit(segment, loaded, [&](auto visit_synapse) {
            for (std::uint32_t index = 0; index < view.row_count(); ++index) {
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
  // An outline's segments are borrowed one at a time.
  template <class Visit>
  void for_each_view(bool needs_words, Visit visit) const {
    for (std::uint32_t i = segments_.first; i < segments_.end(); ++i) {
      const core::Segment& segment = image_.segments[i];
      std::optional<Loan> loan;
      if (image_.lender != nullptr) {
        loan.emplace(image_, connection_, image_.cores[segment.core].neurons,
                     std::array{core::Range{0, image_.groups[connection_.source].size}});
        if (needs_words) loan->fill(std::array{segment_piece(image_, connection_, segment)});
      }
      const core::ImageView& holder = loan ? loan->view() : image_;
      visit(segment, core::SegmentView(holder, connection_, holder.segments[i]),
            holder.words(connection_).data());
    }
  }

  const core::ImageView& image_;
  const core::Connection& connection_;
  core::Range segments_;
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace ranvier

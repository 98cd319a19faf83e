// Numbers a connection's stored synapses by source, target and ordinal, which no profile changes. A shared
// kernel has one number for each tap, and is visited on its first core.
#pragma once

#include <numeric>
#include <vector>

#include "core/segment_view.hpp"

namespace ranvier {

class LogicalOrder {
 public:
  LogicalOrder(const core::ImageView& image, const core::Connection& connection)
      : image_(image), connection_(connection), segments_(core::slice(image.segments, connection.segments)) {
    if (segments_.empty()) return;
    const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
    if (is_kernel) segments_ = segments_.first(1);
    starts_.resize((is_kernel ? segments_[0].rows : image.groups[connection.source].size) + 1);
    for_each_row(
        [&](const core::SegmentView&, const core::Axon& row) { starts_[row.source + 1] += row.synapses; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  [[nodiscard]] std::uint64_t size() const { return starts_.back(); }
  // The number of each source's first synapse, and then the size.
  [[nodiscard]] std::span<const std::uint64_t> starts() const { return starts_; }

  // Calls visit(number, column, slot), in the order of the words.
  template <class Visit>
  void for_each(Visit visit) const {
    std::vector<std::uint64_t> next = starts_;
    for_each_row([&](const core::SegmentView& view, const core::Axon& row) {
      std::uint64_t number = next[row.source];
      view.for_each_stored(row,
                           [&](std::uint32_t column, core::Slot slot) { visit(number++, column, slot); });
      next[row.source] = number;
    });
  }

 private:
  template <class Visit>
  void for_each_row(Visit visit) const {
    for (const core::Segment& segment : segments_) {
      const core::SegmentView view(image_, connection_, segment);
      for (std::uint32_t index = 0; index < view.row_count(); ++index) visit(view, view.row(index));
    }
  }

  const core::ImageView& image_;
  const core::Connection& connection_;
  std::span<const core::Segment> segments_;
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace ranvier

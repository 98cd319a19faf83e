// The rows and synapses of one segment, whatever its addressing.
#pragma once

#include <algorithm>

#include "core/codec.hpp"
#include "core/image_view.hpp"

namespace ranvier::core {

class SegmentView {
 public:
  SegmentView(const ImageView& image, const Connection& connection, const Segment& segment)
      : connection_(connection),
        segment_(segment),
        neurons_(image.cores[segment.core].neurons),
        packing_(connection.synapse_bits),
        words_(image.words(connection).data()) {
    if (is_indexed()) axons_ = image.axons.subspan(segment.first_axon, segment.rows);
  }

  [[nodiscard]] Range neurons() const { return neurons_; }
  [[nodiscard]] uint32_t row_count() const { return segment_.rows; }

  // In a shared kernel, `source` is the number of the kernel's row, and among slots it is the slots' number.
  [[nodiscard]] Axon row(uint32_t index) const {
    if (is_indexed()) return axons_[index];
    const uint32_t length = is_kernel() ? connection_.kernel.columns() : neurons_.count;
    return {segment_.first_word + index * packing_.row_words(length), index, length};
  }

  // The index of the first row whose source is this one or a later one.
  [[nodiscard]] uint32_t first_row_from(uint32_t source) const {
    if (!is_indexed()) return source;
    return static_cast<uint32_t>(std::ranges::lower_bound(axons_, source, {}, &Axon::source) -
                                 axons_.begin());
  }

  // Calls visit(column, slot) for each stored synapse. Outside a shared kernel the column is its target.
  template <class Visit>
  void for_each_stored(const Axon& row, Visit visit) const {
    const Field index = index_field(connection_);
    const uint32_t first = is_kernel() ? 0 : neurons_.first;
    const bool indexed = is_indexed();
    Slot slot{row.first_word, 0};
    for (uint32_t i = 0; i < row.synapses; ++i, packing_.advance(slot)) {
      visit(first + (indexed ? static_cast<uint32_t>(read_field(index, words_, slot)) : i), slot);
    }
  }

  // Calls visit(target, slot) for each synapse from a source into this core. If the image holds only part of
  // the target population, `first_target` is where that part starts: a kernel addresses the whole. It does
  // not serve slots, whose sources change.
  template <class Visit>
  void for_each_from(uint32_t source, Visit visit, uint32_t first_target = 0) const {
    if (is_kernel()) {
      for_each_tap(source, visit, first_target);
    } else if (const uint32_t index = first_row_from(source);
               index < row_count() && row(index).source == source) {
      for_each_stored(row(index), visit);
    }
  }

 private:
  [[nodiscard]] bool is_indexed() const { return connection_.addressing == RANVIER_INDEXED_ROWS; }
  [[nodiscard]] bool is_kernel() const { return connection_.addressing == RANVIER_SHARED_KERNEL; }

  template <class Visit>
  void for_each_tap(uint32_t source, Visit& visit, uint32_t first_target) const {
    const Kernel& kernel = connection_.kernel;
    for (int tap = 0; tap < kernel.taps(); ++tap) {
      const Reach hit = reach(kernel, static_cast<int>(source), tap);
      if (hit.row < 0) continue;
      for_each_stored(row(hit.row), [&](uint32_t column, Slot slot) {
        const uint32_t target = hit.first_target + column * kernel.target_pitch - first_target;
        if (neurons_.contains(target)) visit(target, slot);
      });
    }
  }

  const Connection& connection_;
  const Segment& segment_;
  Range neurons_;
  Packing packing_;
  const uint64_t* words_;  // the image's own: indices never change
  std::span<const Axon> axons_;
};

}  // namespace ranvier::core

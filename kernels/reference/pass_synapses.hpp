// The synapses that a synapse pass or a kernel pass visits.
#pragma once

#include <algorithm>

#include "core/segment_view.hpp"

namespace ranvier::reference {

// The source that a slot holds, or none if it is free. `words` are the connection's.
inline std::uint32_t source_in(const core::ImageView& image, const core::Connection& connection,
                               const std::uint64_t* words, core::Slot slot) {
  const core::Field& field = image.fields[connection.fields.first + core::source_field];
  const auto source = static_cast<std::uint32_t>(core::read_field(field, words, slot));
  return source < image.groups[connection.source].size ? source : core::none;
}

// Gives the other cores the first core's copy of a shared kernel, on which a kernel pass has run.
inline void spread_kernel(const core::ImageView& image, const core::Connection& connection,
                          std::uint64_t* words) {
  const std::uint64_t length = image.segments[connection.segments.first].words;
  for (std::uint64_t copy = length; copy < connection.words; copy += length)
    std::copy_n(words, length, words + copy);
}

struct PassSynapses {
  const core::ImageView& image;
  const core::Connection& connection;
  const core::Pass& pass;
  const std::int32_t* state;       // each variable at its offset
  const std::uint64_t* words;      // the connection's
  std::uint32_t first_target = 0;  // the logical index of target 0

  // Calls visit(source, target, ordinal, tap, slot).
  template <class Visit>
  void for_each(Visit visit) const {
    for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
      const core::SegmentView view(image, connection, segment);
      if (pass.hook == RANVIER_KERNEL_PASS) return visit_kernel(view, visit);
      if (connection.has_slots()) {
        visit_slots(view, visit);
      } else if (connection.addressing == RANVIER_SHARED_KERNEL) {
        visit_taps(view, visit);
      } else {
        visit_rows(view, visit);
      }
    }
  }

 private:
  [[nodiscard]] bool is_flagged(std::uint32_t flag, std::uint32_t lane) const {
    return flag != core::none && state[image.variables[flag].offset + lane] != 0;
  }
  [[nodiscard]] bool visits_all() const {
    return pass.source_flag == core::none && pass.target_flag == core::none;
  }

  template <class Visit>
  void visit_rows(const core::SegmentView& segment, Visit& visit) const {
    bool any_target = false;
    for (std::uint32_t i = segment.neurons().first; i < segment.neurons().end(); ++i)
      any_target |= is_flagged(pass.target_flag, i);
    for (std::uint32_t index = 0; index < segment.row_count(); ++index) {
      const core::Axon row = segment.row(index);
      const bool whole_row = visits_all() || is_flagged(pass.source_flag, row.source);
      if (!whole_row && !any_target) continue;
      std::uint32_t previous = core::none;
      std::uint32_t ordinal = 0;
      segment.for_each_stored(row, [&](std::uint32_t target, core::Slot slot) {
        ordinal = target == previous ? ordinal + 1 : 0;
        previous = target;
        if (whole_row || is_flagged(pass.target_flag, target)) visit(row.source, target, ordinal, 0, slot);
      });
    }
  }

  template <class Visit>
  void visit_taps(const core::SegmentView& segment, Visit& visit) const {
    const core::Kernel& kernel = connection.kernel;
    for (std::uint32_t source = 0; source < image.groups[connection.source].size; ++source) {
      const bool whole_row = visits_all() || is_flagged(pass.source_flag, source);
      for (int tap = 0; tap < kernel.taps() && (whole_row || pass.target_flag != core::none); ++tap) {
        const core::Reach hit = core::reach(kernel, static_cast<int>(source), tap);
        if (hit.row < 0) continue;
        segment.for_each_stored(segment.row(hit.row), [&](std::uint32_t column, core::Slot slot) {
          const std::uint32_t target = hit.first_target + column * kernel.target_pitch - first_target;
          if (segment.neurons().contains(target) && (whole_row || is_flagged(pass.target_flag, target)))
            visit(source, target, 0, hit.row * kernel.columns() + column, slot);
        });
      }
    }
  }

  // A free slot is visited too, as if its source were 0 and not flagged.
  template <class Visit>
  void visit_slots(const core::SegmentView& segment, Visit& visit) const {
    for (std::uint32_t row = 0; row < segment.row_count(); ++row) {
      segment.for_each_stored(segment.row(row), [&](std::uint32_t target, core::Slot slot) {
        const std::uint32_t source = source_in(image, connection, words, slot);
        if (visits_all() || is_flagged(pass.target_flag, target) ||
            (source != core::none && is_flagged(pass.source_flag, source)))
          visit(source == core::none ? 0 : source, target, row, 0, slot);
      });
    }
  }

  template <class Visit>
  void visit_kernel(const core::SegmentView& first_copy, Visit& visit) const {
    for (std::uint32_t row = 0, tap = 0; row < first_copy.row_count(); ++row) {
      first_copy.for_each_stored(first_copy.row(row), [&](std::uint32_t /*column*/, core::Slot slot) {
        visit(tap, 0, 0, tap, slot);
        ++tap;
      });
    }
  }
};

}  // namespace ranvier::reference

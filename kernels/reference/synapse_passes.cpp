// The Machine's passes over synapses and over shared kernels.
#include <algorithm>

#include "reference/machine.hpp"

namespace ranvier::reference {

using core::none;

uint32_t Machine::source_in(const core::Connection& connection, core::Slot slot) const {
  const core::Field& field = image_.fields[connection.fields.first + core::source_field];
  const auto source = static_cast<uint32_t>(core::read_field(field, words(connection).data(), slot));
  return source < image_.groups[connection.source].size ? source : none;
}

void Machine::add_lane(const Invocation& call, uint32_t source, uint32_t target, uint32_t ordinal,
                       uint32_t tap, core::Slot slot) {
  const uint32_t lane = block_.count++;
  block_.source[lane] = static_cast<int32_t>(source);
  block_.target[lane] = static_cast<int32_t>(target);
  block_.ordinal[lane] = static_cast<int32_t>(ordinal);
  block_.tap[lane] = static_cast<int32_t>(tap);
  block_.slot[lane] = slot;
  if (block_.count != lane_count) return;
  interpreter_.run(call, block_);
  block_.count = 0;
}

void Machine::run_synapse_pass(const core::Connection& connection, const core::Pass& pass,
                               const Invocation& call) {
  block_.count = 0;
  for (const core::Segment& segment : core::slice(image_.segments, connection.segments)) {
    const core::SegmentView view(image_, connection, segment);
    if (connection.has_slots()) {
      visit_slots(view, pass, call);
    } else if (connection.addressing == RANVIER_SHARED_KERNEL) {
      visit_taps(view, pass, call);
    } else {
      visit_rows(view, pass, call);
    }
  }
  interpreter_.run(call, block_);
}

void Machine::visit_rows(const core::SegmentView& segment, const core::Pass& pass, const Invocation& call) {
  bool any_target = false;
  for (uint32_t i = segment.neurons().first; i < segment.neurons().end(); ++i)
    any_target |= is_flagged(pass.target_flag, i);
  for (uint32_t index = 0; index < segment.row_count(); ++index) {
    const core::Axon row = segment.row(index);
    const bool whole_row = visits_row(pass, row.source);
    if (!whole_row && !any_target) continue;
    uint32_t previous = none;
    uint32_t ordinal = 0;
    segment.for_each_stored(row, [&](uint32_t target, core::Slot slot) {
      ordinal = target == previous ? ordinal + 1 : 0;
      previous = target;
      if (whole_row || is_flagged(pass.target_flag, target))
        add_lane(call, row.source, target, ordinal, 0, slot);
    });
  }
}

void Machine::visit_taps(const core::SegmentView& segment, const core::Pass& pass, const Invocation& call) {
  const core::Kernel& kernel = call.connection->kernel;
  for (uint32_t source = 0; source < image_.groups[call.connection->source].size; ++source) {
    const bool whole_row = visits_row(pass, source);
    for (int tap = 0; tap < kernel.taps() && (whole_row || pass.target_flag != none); ++tap) {
      const core::Reach hit = core::reach(kernel, static_cast<int>(source), tap);
      if (hit.row < 0) continue;
      segment.for_each_stored(segment.row(hit.row), [&](uint32_t column, core::Slot slot) {
        const uint32_t target = hit.first_target + column * kernel.target_pitch - call.first_target;
        if (segment.neurons().contains(target) && (whole_row || is_flagged(pass.target_flag, target)))
          add_lane(call, source, target, 0, hit.row * kernel.columns() + column, slot);
      });
    }
  }
}

// A free slot is visited too, as if its source were 0 and not flagged.
void Machine::visit_slots(const core::SegmentView& segment, const core::Pass& pass, const Invocation& call) {
  const bool visits_all = pass.source_flag == none && pass.target_flag == none;
  for (uint32_t row = 0; row < segment.row_count(); ++row) {
    segment.for_each_stored(segment.row(row), [&](uint32_t target, core::Slot slot) {
      const uint32_t source = source_in(*call.connection, slot);
      if (visits_all || is_flagged(pass.target_flag, target) ||
          (source != none && is_flagged(pass.source_flag, source)))
        add_lane(call, source == none ? 0 : source, target, row, 0, slot);
    });
  }
}

// It runs on the first core's copy of the kernel, which the others then take over.
void Machine::run_kernel_pass(const core::Connection& connection, const Invocation& call) {
  const core::Segment& first = image_.segments[connection.segments.first];
  const core::SegmentView view(image_, connection, first);
  block_.count = 0;
  for (uint32_t row = 0, tap = 0; row < view.row_count(); ++row) {
    view.for_each_stored(view.row(row), [&](uint32_t /*column*/, core::Slot slot) {
      add_lane(call, tap, 0, 0, tap, slot);
      ++tap;
    });
  }
  interpreter_.run(call, block_);
  uint64_t* const all = words(connection).data();
  for (uint64_t copy = first.words; copy < connection.words; copy += first.words)
    std::copy_n(all, first.words, all + copy);
}

}  // namespace ranvier::reference

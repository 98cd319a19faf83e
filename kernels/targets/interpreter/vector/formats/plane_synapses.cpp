#include "targets/interpreter/vector/formats/plane_synapses.hpp"

#include <algorithm>
#include <numeric>

namespace ranvier::kernels {

using std::uint32_t;

void PlaneSynapses::make_planes(std::size_t synapses) {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Plane plane{nullptr, static_cast<int>(fields_[i].width), static_cast<int>(fields_[i].shift),
                      fields_[i].is_signed != 0};
    planes_[i] = static_cast<const Plane&>(owned_.emplace_back(plane, synapses));
  }
}

// Calls visit(field, its plane, slot, synapse) for the fields that have bits.
template <class Visit>
void PlaneSynapses::for_each_field(const RowPart& part, Visit visit) {
  const core::Packing packing(connection_.synapse_bits);
  const auto [synapses, first] = locate(part);
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const core::Field field = fields_[k];
    const Plane plane = planes_[k];
    core::Slot slot = part.slot;
    for (uint32_t i = 0; field.width != 0 && i < part.count; ++i, packing.advance(slot))
      visit(field, plane, slot, synapses[first + i]);
  }
}

void PlaneSynapses::pack(const RowPart& part) {
  for_each_field(part, [&](const core::Field& field, const Plane& plane, core::Slot slot, uint32_t synapse) {
    core::write_field(field, words_, slot, plane.get(synapse));
  });
}

void PlaneSynapses::unpack(const RowPart& part) {
  for_each_field(part, [&](const core::Field& field, const Plane& plane, core::Slot slot, uint32_t synapse) {
    plane.set(synapse, core::read_field(field, words_, slot));
  });
}

bool PlaneSynapses::has_pass(bool (*is_wanted)(const core::Pass&, Code)) const {
  return std::ranges::any_of(core::slice(image_.passes, connection_.passes), [&](const core::Pass& pass) {
    return pass.hook == RANVIER_SYNAPSE_PASS && is_wanted(pass, core::slice(image_.code, pass.code));
  });
}

bool PlaneSynapses::visits_columns() const {
  return has_pass([](const core::Pass& pass, Code) { return pass.target_flag != core::none; });
}

uint32_t PlaneSynapses::exact_terms(const Flagged& spikes, const Plane& weights, const Sums& to) const {
  if (to.carries == nullptr) return UINT32_MAX;
  if (!is_graded_) return std::max<uint32_t>(INT_MAX / weights.greatest_size(), 1);
  int bits = 0;  // no payload's size exceeds this by more than 1
  for (const uint32_t source : spikes.list) bits |= spikes.values[source] ^ spikes.values[source] >> 31;
  return INT_MAX / weights.greatest_size() / (core::I64{bits} + 1);
}

void PlaneSynapses::add_each(const RowList& list, int columns, LaneAxis targets, const Sums& to) {
  for (uint32_t k = 0; k < list.count; ++k) {
    const core::I64 payload = list.payloads != nullptr ? list.payloads[k] : 1;
    for (int i = 0; i < columns; ++i)
      to.add<false>(targets[i], list.weights.get(list.rows[k] * list.pitch + list.columns[i]) * payload);
  }
}

void PlaneSynapses::deliver(const Flagged& spikes, const Sums& to) {
  pass_ = nullptr;
  spikes_ = &spikes;
  to_ = &to;
  weight_.begin();
  visit_rows(spikes);
  run_listed();
}

void PlaneSynapses::visit(LaneProgram& program, const Flagged& sources, const Flagged& targets) {
  pass_ = &program;
  if (sources.values == nullptr && targets.values == nullptr) visit_all();
  if (!sources.list.empty()) visit_rows(sources);
  if (!targets.list.empty()) visit_columns(sources, targets);
  run_listed();
}

void PlaneSynapses::visit_all() {
  if (all_sources_.empty()) {
    all_sources_.resize(source_count_);
    std::iota(all_sources_.begin(), all_sources_.end(), 0);
  }
  visit_rows({all_sources_});
}

void PlaneSynapses::run(const LaneBlock& block) {
  constexpr int least_lanes = 32;
  if (block.count >= least_lanes) return execute(block);
  list(block);
  listed_count_ += block.count;
}

void PlaneSynapses::run_unflagged(LaneBlock block, const Flagged& sources) {
  if (sources.list.empty()) return run(block);
  while (block.count != 0) {
    LaneBlock part = block;
    part.count = std::min(block.count, most_chunk_lanes);
    uint32_t* const numbers = list(part);
    int kept = 0;
    for (int i = 0; i < part.count; ++i) {
      const bool is_kept = sources.values[numbers[i]] == 0;
      for (std::size_t axis = 0; axis < 4 * list_pitch; axis += list_pitch)
        numbers[axis + kept] = numbers[axis + i];
      kept += is_kept ? 1 : 0;
    }
    listed_count_ += kept;
    block.skip(part.count);
  }
}

// Writes a block's numbers after those that are listed, and returns the first of its sources there.
uint32_t* PlaneSynapses::list(const LaneBlock& block) {
  if (listed_count_ + block.count > most_buffered_lanes) run_listed();
  uint32_t* const end = &context_.lists[listed_count_];
  context_.simd.write_numbers(block, end, list_pitch);
  return end;
}

void PlaneSynapses::run_listed() {
  const auto axis = [&](std::size_t k) { return LaneAxis{.list = &context_.lists[k * list_pitch]}; };
  if (listed_count_ != 0) execute({std::exchange(listed_count_, 0), axis(0), axis(1), axis(2), axis(3)});
}

void PlaneSynapses::execute(const LaneBlock& block) {
  if (pass_ == nullptr) return weigh(block, [&](const LaneBlock& part) { add_weights(part); });
  pass_->run(block);
}

void PlaneSynapses::add_weights(const LaneBlock& block) {
  const int* const weights = block.emitted;
  if (!has_delays_ && block.source.is_same()) {
    const core::I64 payload = payload_of(*spikes_, block.source.first);
    if (block.target.is_run() && payload == 1)
      return context_.simd.add_run(*to_, block.target.first, weights, block.count);
    if (const uint32_t* const targets = block.target.list) {
      return with_adder(*to_, false, [=, count = block.count](auto add) {
#pragma GCC unroll 4
        for (int i = 0; i < count; ++i) add(targets[i], weights[i] * payload);
      });
    }
  }
  const Sums to = *to_;
  const Plane delays = has_delays_ ? planes_[connection_.delay_field] : Plane{};
  for (int i = 0; i < block.count; ++i) {
    const uint32_t wait = has_delays_ ? delays.get(block.synapse[i]) - shortest_ : 0;
    to.add(wait * target_count_ + block.target[i],
           core::I64{weights[i]} * payload_of(*spikes_, block.source[i]));
  }
}

}  // namespace ranvier::kernels

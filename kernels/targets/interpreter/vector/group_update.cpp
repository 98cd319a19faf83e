#include "targets/interpreter/vector/group_update.hpp"

#include <algorithm>

#include "passes/passes.hpp"
#include "targets/interpreter/vector/collectives.hpp"

namespace ranvier::kernels {

GroupUpdate::GroupUpdate(LaneContext& context, std::uint32_t group, std::span<const int> readers)
    : context_(context),
      group_(context.image.groups[group]),
      region_(passes::safe_region_of(context.image, group_)),
      room_(group_.size),
      spikes_{.values = context.values(group_.spikes()).data()},
      always_stores_(group_.graded != 0 || readers[group_.spikes()] != 0 || !context.shard.is_whole()) {
  const LaneSite site{RANVIER_UPDATE, group, group_.stream, group_.size};
  for (const core::Phase& phase : core::slice(context.image.phases, group_.phases)) {
    const Code code = core::slice(context.image.code, phase.code);
    phases_.emplace_back(context, code, site);
    has_checks_ |= has_checks(code);
    if (group_.phases.count == 1 && (region_ || !has_checks_))
      fused_ = fuse_update(context.image, code, readers);
  }
  if (!fused_.currents.empty()) fused_phase_.emplace(context, fused_.code, site);
}

void GroupUpdate::begin(const core::Slice& slice) {
  safe_until_ = has_checks_ ? 0 : UINT64_MAX;
  is_fusing_ = false;
  const auto sees_state = [&](const ranvier_tap& tap) {
    return group_.variables.contains(tap.variable) && tap.variable != group_.spikes();
  };
  seen_from_ =
      !fused_phase_ || std::ranges::any_of(slice.taps, sees_state) ? 0 : slice.steps_done + slice.steps;
}

// See passes/pace_checks.cpp.
bool GroupUpdate::needs_checks() {
  if (context_.step <= safe_until_) return false;
  if (!region_) return true;
  const core::ImageView& image = context_.image;
  for (const std::uint32_t load : region_->loads) {
    const std::span<int> values =
        context_.values(image.code[image.phases[group_.phases.first].code.first + load].imm);
    if (!context_.simd.all_fit(values.data(), static_cast<int>(values.size()), region_->bits)) return true;
  }
  safe_until_ = context_.step + region_->steps - 1;
  return false;
}

void GroupUpdate::run() {
  if (group_.is_input()) return list_stored_spikes();
  for (std::uint32_t i = 0; i < group_.phases.count; ++i) {
    run_phase(i);
    combine(context_, context_.image.phases[group_.phases.first + i]);
  }
  is_fusing_ = context_.step < std::min(seen_from_, safe_until_);
}

void GroupUpdate::run_phase(std::uint32_t phase) {
  int* const payloads = context_.values(group_.spikes()).data();
  LaneProgram& program = is_fusing_ ? *fused_phase_ : phases_[phase];
  program.begin(0, needs_checks());
  spikes_.list = {room_.data(), program.run({.count = static_cast<int>(group_.size),
                                             .target = {0, 1},
                                             .emitted = always_stores_ ? payloads : nullptr,
                                             .spikes = room_.data()})};
  has_stored_ = always_stores_;
  if (!always_stores_ || group_.graded != 0) return;
  for (const std::uint32_t neuron : spikes_.list) payloads[neuron] = 1;
}

void GroupUpdate::list_stored_spikes() {
  spikes_.list = {room_.data(),
                  context_.simd.list_nonzero(spikes_.values, static_cast<int>(group_.size), room_.data())};
}

void GroupUpdate::store_spikes() {
  if (std::exchange(has_stored_, true)) return;
  const std::span<int> values = context_.values(group_.spikes());
  std::ranges::fill(values, 0);
  for (const std::uint32_t neuron : spikes_.list) values[neuron] = 1;
}

int* GroupUpdate::fused_sums(std::uint32_t accumulator) const {
  const auto found = fused_.currents.find(accumulator);
  return context_.values(found != fused_.currents.end() ? found->second : accumulator).data();
}

}  // namespace ranvier::kernels

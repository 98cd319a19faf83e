#include "targets/interpreter/vector/connection_work.hpp"

#include <algorithm>
#include <utility>

namespace ranvier::kernels {

using core::none;
using std::uint32_t;

ConnectionWork::ConnectionWork(LaneContext& context, const core::Connection& connection, std::uint64_t* words,
                               const GroupUpdate& target)
    : context_(context),
      connection_(connection),
      target_(target),
      synapses_(connection.addressing == RANVIER_NO_SYNAPSES ? nullptr
                                                             : unpack_synapses(context, connection, words)),
      fused_sums_(target.fused_sums(connection.accumulator)),
      slots_(context.image.variables[connection.accumulator].width),
      targets_(context.image.groups[connection.target].size),
      shortest_(context.image.delays(connection).min) {
  const core::ImageView& image = context.image;
  const uint32_t carries = image.carries_of(connection.accumulator);
  ring_ = {context.values(connection.accumulator).data(), 0, slots_ * targets_,
           carries != none ? context.values(carries).data() : nullptr, &context.has_carried};
  for (const core::Pass& pass : core::slice(image.passes, connection.passes)) {
    passes_.emplace_back(
        context, core::slice(image.code, pass.code),
        LaneSite{pass.hook, connection.target, connection.stream, pass.repeat == 1 ? lanes_of(pass) : 0,
                 core::slice(image.fields, connection.fields), synapses_ ? synapses_->planes() : nullptr});
    arrivals_.push_back(ArrivalMasks::of(context, connection, pass));
  }
  if (!synapses_ || connection.finish.count == 0) return;
  const std::size_t sums = std::size_t{image.delays(connection).count()} * targets_;
  finish_ = std::make_unique<Finish>(Finish{{context,
                                             core::slice(image.code, connection.finish),
                                             {RANVIER_FINISH, connection.target, connection.stream}},
                                            PaddedVector<int>(sums),
                                            PaddedVector<int>(carries != none ? sums : 0)});
}

// 0 unless the pass is over sources or targets.
uint32_t ConnectionWork::lanes_of(const core::Pass& pass) const {
  if (pass.hook == RANVIER_SOURCE_PASS) return context_.image.groups[connection_.source].size;
  return pass.hook == RANVIER_TARGET_PASS ? targets_ : 0;
}

// The DA's ring, from the slot of a delay on.
Sums ConnectionWork::ring_from(uint32_t delay) const {
  Sums ring = ring_;
  if (slots_ != 1) ring.first = static_cast<uint32_t>((context_.step + 1 + delay) % slots_) * targets_;
  if (target_.is_fusing()) ring.sums = fused_sums_;
  return ring;
}

void ConnectionWork::deliver(const Flagged& spikes) {
  if (!finish_) return synapses_->deliver(spikes, ring_from(shortest_));
  auto& [program, sums, carries] = *finish_;
  synapses_->deliver(spikes, {sums.data(), 0, static_cast<uint32_t>(sums.size()),
                              carries.empty() ? nullptr : carries.data(), ring_.has_carried});
  finish();
}

// Calls consume(first, count) after each block of targets has emitted.
template <class Consume>
void ConnectionWork::emit_by_target(LaneProgram& program, const int* sums, Consume consume) {
  for (uint32_t first = 0; first < targets_; first += most_buffered_lanes) {
    const auto count = static_cast<int>(std::min<uint32_t>(targets_ - first, most_buffered_lanes));
    program.run({.count = count,
                 .target = {first, 1},
                 .sums = sums != nullptr ? sums + first : nullptr,
                 .emitted = context_.emitted.data()});
    consume(first, count);
  }
}

void ConnectionWork::finish() {
  finish_->program.begin();
  int* const emitted = context_.emitted.data();
  for (uint32_t start = 0, delay = shortest_; start < finish_->sums.size(); start += targets_, ++delay) {
    const Sums ring = ring_from(delay);
    int* const sums = &finish_->sums[start];
    emit_by_target(finish_->program, sums, [&](uint32_t first, int count) {
      for (int i = 0; i < count; ++i) emitted[i] &= std::exchange((sums + first)[i], 0) != 0 ? -1 : 0;
      context_.simd.add_run(ring, first, emitted, count);
    });
    for (uint32_t i = 0; context_.has_carried && ring.carries != nullptr && i < targets_; ++i) {
      int& total = ring.carries[ring.first + i];
      total = core::add(
          total, core::mul(std::exchange(finish_->carries[start + i], 0), connection_.finish_carry_factor()));
    }
  }
}

void ConnectionWork::run_passes(bool early) {
  for (uint32_t i = connection_.passes.first; i < connection_.passes.end(); ++i) {
    if ((context_.image.passes[i].early != 0) == early) run_pass(i);
  }
}

void ConnectionWork::run_pass(uint32_t index) {
  const core::Pass& pass = context_.image.passes[index];
  if (context_.step % pass.period != 0 || (pass.gate != none && context_.values(pass.gate)[0] == 0)) return;
  for (int iter = 0; std::cmp_less(iter, pass.repeat); ++iter) run_round(index, iter);
}

void ConnectionWork::run_round(uint32_t index, int iter) {
  const core::Pass& pass = context_.image.passes[index];
  LaneProgram& program = passes_[index - connection_.passes.first];
  program.begin(iter);
  if (pass.hook == RANVIER_SOURCE_PASS) {
    program.run({.count = static_cast<int>(lanes_of(pass)), .source = {0, 1}});
  } else if (pass.hook == RANVIER_TARGET_PASS) {
    emit_by_target(program, nullptr, [&, ring = ring_from(0)](uint32_t first, int count) {
      if (program.emits()) context_.simd.add_run(ring, first, context_.emitted.data(), count);
    });
  } else if (synapses_ && pass.hook == RANVIER_KERNEL_PASS) {
    synapses_->visit_kernel(program);
  } else if (synapses_) {
    const Flagged sources = flagged(pass.source_flag, context_.flagged[0]),
                  targets = flagged(pass.target_flag, context_.flagged[1]);
    const std::unique_ptr<ArrivalMasks>& arrivals = arrivals_[index - connection_.passes.first];
    const int* const masks = arrivals ? arrivals->find(sources, iter) : nullptr;
    if (masks == nullptr) return synapses_->visit(program, sources, targets);
    synapses_->visit_arrivals(program, sources, masks, targets);
  }
}

Flagged ConnectionWork::flagged(uint32_t flag, PaddedVector<uint32_t>& room) const {
  if (flag == none) return {};
  const int* const values = context_.values(flag).data();
  const uint32_t lanes = context_.image.variables[flag].lanes;
  if (room.size() < lanes) room.resize(lanes);
  return {{room.data(), context_.simd.list_nonzero(values, static_cast<int>(lanes), room.data())}, values};
}

}  // namespace ranvier::kernels

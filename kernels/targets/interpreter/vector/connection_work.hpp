// A connection's part of a step: its deliveries, with its finish hook, and its passes.
#pragma once

#include "targets/interpreter/vector/arrival_masks.hpp"
#include "targets/interpreter/vector/group_update.hpp"

namespace ranvier::kernels {

class ConnectionWork {
 public:
  // `words` are its packed synapses, which outlive it.
  ConnectionWork(LaneContext& context, const core::Connection& connection, std::uint64_t* words,
                 const GroupUpdate& target);

  // Only if it has any.
  [[nodiscard]] Synapses& synapses() const { return *synapses_; }
  void deliver(const Flagged& spikes);
  void run_passes(bool early);
  void run_pass(std::uint32_t index);  // among the image's

 private:
  // What only a connection with a finish hook has.
  struct Finish {
    LaneProgram program;
    PaddedVector<int> sums, carries;  // [delay][target], on their way to the hook
  };

  [[nodiscard]] std::uint32_t lanes_of(const core::Pass& pass) const;
  [[nodiscard]] Sums ring_from(std::uint32_t delay) const;
  template <class Consume>
  void emit_by_target(LaneProgram& program, const int* sums, Consume consume);
  void finish();
  void run_round(std::uint32_t index, int iter);
  Flagged flagged(std::uint32_t flag, PaddedVector<std::uint32_t>& room) const;

  LaneContext& context_;
  const core::Connection& connection_;
  const GroupUpdate& target_;
  std::unique_ptr<Synapses> synapses_;
  Sums ring_;  // its DA
  int* fused_sums_;
  std::uint32_t slots_, targets_, shortest_;
  std::unique_ptr<Finish> finish_;
  std::vector<LaneProgram> passes_;
  std::vector<std::unique_ptr<ArrivalMasks>> arrivals_;  // by pass, or null
};

}  // namespace ranvier::kernels

// A group's part of a step: its phases and collectives, and the list of its spikes.
#pragma once

#include <optional>

#include "ir/program.hpp"
#include "targets/interpreter/vector/fused_update.hpp"
#include "targets/interpreter/vector/synapses.hpp"

namespace ranvier::kernels {

class GroupUpdate {
 public:
  // `readers` counts, for each variable, all that loads or takes it in a step.
  GroupUpdate(LaneContext& context, std::uint32_t group, std::span<const int> readers);

  // Precedes a slice. The host may have changed anything.
  void begin(const core::Slice& slice);
  void run();
  // These two are the parts of `run` that a shard needs.
  void run_phase(std::uint32_t phase);
  void list_stored_spikes();
  // Those of this step.
  [[nodiscard]] const Flagged& spikes() const { return spikes_; }
  // Spikes without payloads may be only listed, until this puts them into their variable.
  void store_spikes();
  // Whether this step's spikes go to the currents of its fused accumulators.
  [[nodiscard]] bool is_fusing() const { return is_fusing_; }
  // Where those of an accumulator then go: to a current, or else to itself.
  [[nodiscard]] int* fused_sums(std::uint32_t accumulator) const;

 private:
  bool needs_checks();

  LaneContext& context_;
  const core::Group& group_;
  std::vector<LaneProgram> phases_;
  std::optional<SafeRegion> region_;
  bool has_checks_ = false;
  std::uint64_t safe_until_ = 0;  // the last step that needs no checks
  FusedUpdate fused_;
  std::optional<LaneProgram> fused_phase_;
  std::uint64_t seen_from_ = 0;  // the first step after which the host may look at currents
  bool is_fusing_ = false;
  PaddedVector<std::uint32_t> room_;  // for its spikes
  Flagged spikes_;
  bool always_stores_;  // its spikes
  bool has_stored_ = true;
};

}  // namespace ranvier::kernels

// For a pass that learns by time of arrival, finds the delays at which each flagged source can change a
// synapse.
#pragma once

#include <memory>

#include "targets/interpreter/vector/synapses.hpp"

namespace ranvier::kernels {

class ArrivalMasks {
 public:
  // Null unless the pass has an arrival test, and it saves work to try that for each delay.
  static std::unique_ptr<ArrivalMasks> of(LaneContext& context, const core::Connection& connection,
                                          const core::Pass& pass);
  ArrivalMasks(LaneContext& context, const core::Connection& connection, std::vector<core::Instruction> code);

  // A mask for each source of the list. Bit d % 32 is set if the test holds for the delay d. Null if so
  // many are set that whole rows are faster.
  const int* find(const Flagged& sources, int iter);

 private:
  std::vector<core::Instruction> code_;
  LaneProgram program_;
  PaddedVector<int> masks_;
  std::size_t mask_bits_;  // that some delay has
};

}  // namespace ranvier::kernels

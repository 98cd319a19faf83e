// A current-based neuron only ever adds its DA to a current. Spikes can then be added to the current itself,
// which spares a CPU reading and clearing the DA. The DA serves only in steps that the host may look at.
#pragma once

#include "codegen/fabric_plan.hpp"
#include "codegen/safe_steps.hpp"

namespace ranvier::kernels {

// The variable that takes each DA's place. It is empty unless every DA of the fabric has one. A check
// needs the two apart, which they are in each step that is not safe; so a group with checks needs a safe
// region.
std::map<std::uint32_t, std::uint32_t> find_folds(const ShardView& image, const FabricPlan& fabric,
                                                  const std::map<std::uint32_t, SafeRegion>& safe_regions);

}  // namespace ranvier::kernels

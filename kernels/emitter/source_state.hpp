// The stages that bring a rule's state of its sources to the workers of its targets.
#pragma once

#include "emitter/function_writer.hpp"

namespace ranvier::kernels {

// These two keep a worker's copy of a group's spikes: see passes/replicate_source_state.cpp.
std::string emit_spike_clearing(FunctionWriter& out, const Stage& stage);
std::string emit_spike_copy(FunctionWriter& out, const Stage& stage);

// See passes/publish_source_state.cpp.
std::string emit_state_publication(FunctionWriter& out, const Stage& stage);

}  // namespace ranvier::kernels

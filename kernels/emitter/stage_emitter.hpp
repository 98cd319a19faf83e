// The C++ of the stages that are the same whatever formats the connections have.
#pragma once

#include "emitter/function_writer.hpp"

namespace ranvier::kernels {

// An update or an input. `sender_rows` is what a format does with the rows of the spikes as they are fired.
std::string emit_update(FunctionWriter& out, const Stage& stage, const std::string& sender_rows,
                        bool skips_checks);
std::string emit_reduction(FunctionWriter& out, const Stage& stage);
std::string emit_neuron_pass(FunctionWriter& out, const Stage& stage, bool ignores_carries);
std::string emit_finish(FunctionWriter& out, const Stage& stage);
std::string emit_register_move(FunctionWriter& out, const Stage& stage);

// A statement that adds a term to lane `i` of `sums`. If the connection's accumulator has carries, those that
// are due after `delay` get `carry_factor` for each 2^32 that the sum loses.
std::string emit_add(FunctionWriter& out, std::uint32_t connection, const std::string& sums,
                     const std::string& delay, const std::string& term,
                     const std::string& carry_factor = "1");
// Wraps the body of a pass in the loop over its rounds.
std::string emit_rounds(const core::Pass& pass, const std::string& body);

}  // namespace ranvier::kernels

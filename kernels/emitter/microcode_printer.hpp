// Prints microcode as C++ statements in SSA form, which compile for one lane or for a SIMD vector of lanes.
#pragma once

#include "emitter/function_writer.hpp"

namespace ranvier::kernels {

// The body expects its lane `i` in the tile and, where its hook has them, `source`, `target`, `round`, the
// synapse `at`, `rows`, `iter` and `sum`.
struct PrintedProgram {
  std::string before;  // what is the same in every lane
  std::string body;
  std::string result;  // empty if it does not emit
};

// Prints a program of the stage's group or connection.
PrintedProgram print_microcode(FunctionWriter& out, const Stage& stage, core::Range code, std::uint32_t hook,
                               bool skips_checks = false);

// A body that tests whether an update's state is still inside its safe region.
std::string print_region_test(FunctionWriter& out, const Stage& stage);

// The variables that a fused update loads four lanes at a time, in the order of its `kept`.
std::vector<std::uint32_t> kept_variables(const Program& program, const Stage& update);

// Computes one value of a pass, with all that it needs.
PrintedProgram print_value(FunctionWriter& out, const Stage& stage, std::uint32_t hook,
                           std::uint32_t instruction);

// Computes the stage's `invariant_registers`.
std::string print_invariants(FunctionWriter& out, const Stage& stage);

// A field of synapse `at`.
std::string field_value(FunctionWriter& out, std::uint32_t connection, std::uint32_t field);

}  // namespace ranvier::kernels

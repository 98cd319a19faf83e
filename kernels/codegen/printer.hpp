// Prints microcode as C++ statements, which both a CPU and a GPU compile, for one lane or a vector of them.
// Only verified numbers reach the text.
#pragma once

#include <string>

#include "codegen/plan.hpp"

namespace ranvier::kernels {

// The code expects `w`, `state`, `step`, `tile`, the first lane `i` in the tile and, where its hook has them,
// `source`, `target`, `round`, `at`, `rows`, `iter` and `sum`.
struct PrintedProgram {
  std::string before;  // what is the same in every lane
  std::string body;
  std::string result;  // empty if it does not emit
};

class Printer {
 public:
  Printer(const ShardView& image, const Plan& plan) : image_(image), plan_(plan) {}

  [[nodiscard]] PrintedProgram program(core::Range code, std::uint32_t group, bool skips_checks) const;
  [[nodiscard]] PrintedProgram program(core::Range code, std::uint32_t hook,
                                       const core::Connection& connection) const;

  // Pointers to element 0 of a home: at the first lane of `tile`, and of the whole group.
  [[nodiscard]] std::string tile_start(std::uint32_t home) const;
  [[nodiscard]] std::string group_start(std::uint32_t home) const;
  // All of a tile's words, for a home that the host never reads.
  [[nodiscard]] std::string tile_run(std::uint32_t home) const;
  [[nodiscard]] std::string pitch(std::uint32_t home) const;
  // The element of a DA that is due so many steps after the next, at the tile's first lane.
  [[nodiscard]] std::string due(std::uint32_t accumulator, const std::string& delay) const;

  [[nodiscard]] std::string field_value(const core::Connection& connection, std::uint32_t field) const;
  [[nodiscard]] const RowsPlan& rows_of(const core::Connection& connection) const {
    return plan_.connections[&connection - image_.connections.data()];
  }

 private:
  struct Site;
  [[nodiscard]] PrintedProgram print(core::Range code, std::uint32_t group, Site site) const;
  [[nodiscard]] std::string access(const core::Instruction& instruction, const Site& site) const;
  [[nodiscard]] std::string code_of(const core::Connection& connection, std::uint32_t field) const;
  [[nodiscard]] std::string expression(const core::Instruction& instruction, const Site& site) const;
  [[nodiscard]] std::string guarded_block(std::uint32_t condition, std::uint32_t chosen, Site& site) const;

  const ShardView& image_;
  const Plan& plan_;
};

inline bool is_constant(const core::Instruction& instruction, int number) {
  return instruction.op == RANVIER_OP_CONST && instruction.imm == number;
}

// The C++ type of elements of so many bytes.
const char* element_type(std::uint32_t bytes, bool is_signed = false);

}  // namespace ranvier::kernels

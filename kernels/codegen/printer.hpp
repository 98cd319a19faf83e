// Prints microcode as C++ statements, which both a CPU and a GPU compile. Only verified numbers reach the
// text.
#pragma once

#include <string>

#include "codegen/plan.hpp"

namespace ranvier::kernels {

// The code expects `w`, `state`, `synapses`, `tile` and, where its hook has them, `source`, `target`, `at`,
// `rows`, `iter` and `sum`.
struct PrintedProgram {
  std::string before;  // what is the same in every lane
  std::string body;
  std::string result;  // empty if it does not emit
};

class Printer {
 public:
  Printer(const core::ImageView& image, const Plan& plan) : image_(image), plan_(plan) {}

  [[nodiscard]] PrintedProgram program(core::Range code, std::uint32_t hook, std::uint64_t stream,
                                       const core::Connection* connection = nullptr) const;

  // One word of a home. `lane` is counted in the whole group.
  [[nodiscard]] std::string word(std::uint32_t home, const std::string& element,
                                 const std::string& lane) const;
  [[nodiscard]] std::string field_value(const core::Connection& connection, std::uint32_t field) const;
  [[nodiscard]] const RowsPlan& rows_of(const core::Connection& connection) const {
    return plan_.connections[&connection - image_.connections.data()];
  }

 private:
  struct Site;
  [[nodiscard]] std::string variable(const core::Instruction& instruction, const Site& site) const;
  [[nodiscard]] std::string code_of(const core::Connection& connection, std::uint32_t field) const;
  [[nodiscard]] std::string expression(const core::Instruction& instruction, const Site& site) const;
  [[nodiscard]] std::string statement(std::uint32_t index, const Site& site) const;

  const core::ImageView& image_;
  const Plan& plan_;
};

// The C++ type of a plane's elements.
const char* element_type(const Plane& plane, bool is_signed = false);

}  // namespace ranvier::kernels

// Writes the functions that a step is made of. Each works on a worker's tile of one group, and each of these
// returns a call.
#pragma once

#include "codegen/definitions.hpp"
#include "codegen/printer.hpp"

namespace ranvier::kernels {

class StageWriter {
 public:
  StageWriter(const ShardView& image, const Plan& plan) : image_(image), plan_(plan), print_(image, plan) {}

  std::string input(std::uint32_t group);
  std::string phase(std::uint32_t group, const core::Phase& phase, bool skips_checks = false);
  // Empty unless tiles post their keys.
  std::string posts(std::uint32_t group, const core::Phase& phase);
  std::string collectives(std::uint32_t group, const core::Phase& phase);
  // Without its period or gate.
  std::string pass(const core::Connection& connection, const core::Pass& pass);
  // Takes a list named `spikes`: of the source alone if that is local, and otherwise the mail.
  std::string delivery(const core::Connection& connection);
  // These four are for bit columns, and the last two only on a GPU.
  std::string refresh_bits(const core::Connection& connection);
  std::string count_bits(const core::Connection& connection);
  std::string hear_all(const core::Connection& connection);
  std::string forget_heard(const core::Connection& connection);
  std::string finish(const core::Connection& connection);
  // Moves a group's held homes into registers, or out of them.
  std::string move_held(std::uint32_t group, std::span<const std::uint32_t> homes, bool inward);

  [[nodiscard]] std::string definitions() const { return definitions_.text(); }
  [[nodiscard]] const Printer& printer() const { return print_; }

 private:
  std::string define(std::uint32_t group, const std::string& body, bool takes_spikes = false);
  std::string on_rows(const core::Connection& connection, const std::string& call);
  std::string fire(std::uint32_t group, const PrintedProgram& code);
  [[nodiscard]] int lanes_of(std::uint32_t group) const {
    return plan_.shares_code ? 0 : plan_.groups[group].tiling.tile;
  }
  [[nodiscard]] std::string each_lane(std::uint32_t group, const char* lanes, const std::string& body) const;
  // Adds to the sum of lane `i` that is due after a delay: in the DA, or in those that wait for a finish
  // hook.
  [[nodiscard]] std::string add_to(const std::string& sums, const core::Connection& connection,
                                   const std::string& delay, const std::string& term,
                                   int carry_factor = 1) const;
  [[nodiscard]] std::string bit_weight(const core::Connection& connection) const;
  [[nodiscard]] std::string declare_rows(const core::Connection& connection) const;
  [[nodiscard]] std::string visit_synapses(const core::Connection& connection, const core::Pass& pass) const;

  const ShardView& image_;
  const Plan& plan_;
  Printer print_;
  Definitions definitions_{plan_.shares_code};
  int deliveries_ = 0;
};

}  // namespace ranvier::kernels

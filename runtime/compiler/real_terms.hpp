// Finds how large the terms are that a connection's hooks add to a real sum.
#pragma once

#include <set>

#include "compiler/instance.hpp"
#include "compiler/programs.hpp"
#include "compiler/real_ranges.hpp"

namespace ranvier::compiler {

// The magnitudes of what one hook gives.
struct Term {
  std::uint32_t connection = 0;
  std::size_t program = 0;
  bool is_integer = false;
  double greatest = 0;          // a bound
  double typical = 0;           // the median of a sample, without its zeros
  double least = 0;             // of that sample
  bool starts_at_zero = false;  // so that `typical` is assumed
  double count = 1;             // the most that can meet in one sum
  double payload = 1;           // the greatest that multiplies it; infinite if unknown
};

class TermFinder {
 public:
  TermFinder(const Source& source, const Draft& draft, std::span<const std::unique_ptr<Instance>> instances,
             std::span<const std::uint32_t> fan_ins)
      : source_(source), draft_(draft), instances_(instances), fan_ins_(fan_ins) {}

  // Of a weight hook, a finish hook or a target pass. Refuses one whose result has no bounds.
  Term find(std::uint32_t connection, std::size_t program);

  std::set<std::uint32_t> relied_on;  // the real variables whose declared bounds it has used

 private:
  using Synapse = std::vector<std::int32_t>;  // the value of each field

  [[nodiscard]] std::span<const core::Field> fields_of(std::uint32_t connection) const;
  [[nodiscard]] bool is_stored(std::uint32_t variable) const;
  [[nodiscard]] RealRange variable_range(std::uint32_t index) const;
  [[nodiscard]] RealRange input_range(std::uint32_t connection, const core::Instruction& input) const;
  [[nodiscard]] std::vector<Synapse> sample_synapses(std::uint32_t connection) const;
  [[nodiscard]] std::vector<double> sample_weights(std::uint32_t connection, const Program& program) const;
  [[noreturn]] void refuse_unbounded(std::uint32_t connection, const Program& program, bool is_nan) const;

  const Source& source_;
  const Draft& draft_;
  std::span<const std::unique_ptr<Instance>> instances_;
  std::span<const std::uint32_t> fan_ins_;
};

}  // namespace ranvier::compiler

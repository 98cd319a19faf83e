// Range analysis: finds the values that a network's variables and sums can reach, so that only operations
// that can overflow are checked.
#pragma once

#include "compiler/programs.hpp"
#include "core/intervals.hpp"

namespace ranvier::compiler {

// The value ranges of one program. Each vector is indexed by instruction.
struct Analysis {
  std::vector<core::Known> known;
  std::vector<core::Interval> exact;  // the result before it wraps, saturates or is checked
  std::vector<bool> must_be_exact;    // whether some use forbids wrapping
  core::Interval emitted{0, 0};
};

// Whether an operand must be exact, that is, must not wrap: only if its instruction must be, always, or
// never.
enum class Demand : std::uint8_t { inherited, exact, none };
Demand demand_of(const Program& program, int op, int operand);

class Bounds {
 public:
  // Skips the analysis and leaves every variable unbounded, for programs that get no checks.
  Bounds(const Source& source, const Draft& draft);
  // `fan_ins` has, for each connection with indexed rows, the most synapses that end in one target.
  Bounds(const Source& source, const Draft& draft, std::span<const std::uint32_t> fan_ins);

  // The interval of a DA's sum, computed without wrapping.
  [[nodiscard]] core::Interval sum(std::uint32_t accumulator) const { return variables_[accumulator]; }
  // Whether two possible sums of the DA have the same low 32 bits. A second DA must then count the carries
  // for an overflow to be seen.
  [[nodiscard]] bool needs_carries(std::uint32_t accumulator) const;

  [[nodiscard]] Analysis analyse(const Program& program, Overflow overflow, std::uint32_t index,
                                 core::Interval finish_sum = {}) const;

 private:
  void start_variables(core::Range range);
  void settle_group(std::uint32_t group);
  void add_connection(std::uint32_t index, std::uint32_t fan_in, std::vector<core::Interval>& sums) const;
  [[nodiscard]] core::Interval field_interval(std::uint32_t connection, std::uint32_t field) const;

  const Source& source_;
  const Draft& draft_;
  std::vector<core::Interval> variables_;
};

}  // namespace ranvier::compiler

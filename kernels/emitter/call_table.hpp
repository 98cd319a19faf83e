// A run of stages as a loop over a table of calls: see passes/tabulate_stages.cpp.
#pragma once

#include <array>

#include "emitter/function_writer.hpp"

namespace ranvier::kernels {

class CallTable {
 public:
  using Numbers = std::array<std::int64_t, 3>;

  explicit CallTable(const Program& program);

  // The statement gets its numbers from `number(0)` and so on. Stages with the same statement share a case.
  void add(const Stage& stage, const std::string& statement, const Numbers& numbers);

  // Appends the calls so far to the arguments, and returns the loop that makes them.
  std::string flush(FunctionWriter& out, std::vector<std::int64_t>& arguments);

 private:
  struct Row {
    std::int64_t statement;
    Numbers numbers;
  };

  [[nodiscard]] bool has_work(const Stage& stage, std::uint32_t warp) const;

  const Program& program_;
  std::uint32_t warps_;                        // of a worker
  std::map<std::string, std::int64_t> cases_;  // numbered from 1
  std::vector<std::vector<Row>> rows_;         // [block class][warp]
};

}  // namespace ranvier::kernels

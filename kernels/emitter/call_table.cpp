#include "emitter/call_table.hpp"

#include <fmt/format.h>

namespace ranvier::kernels {

CallTable::CallTable(const Program& program) : program_(program), warps_((program.threads + 31) / 32) {}

// A stage whose threads keep to their own lanes needs only the warps that have some.
bool CallTable::has_work(const Stage& stage, std::uint32_t warp) const {
  if (!stage.is_lanewise() || warps_ == 1) return true;
  const GroupPlan& group = program_.groups[stage.group];
  const auto lane_of = [&](std::uint32_t thread) {
    return static_cast<int>((thread - group.first_thread) % program_.threads);
  };
  return lane_of(32 * warp) < group.tiling.tile || lane_of(32 * warp + 31) < 32;
}

void CallTable::add(const Stage& stage, const std::string& statement, const Numbers& numbers) {
  const std::int64_t number = cases_.try_emplace(statement, cases_.size() + 1).first->second;
  rows_.resize(program_.class_starts.size() * warps_);
  const std::uint32_t own = program_.class_of(stage);
  const std::size_t first = own == none ? 0 : own * warps_, end = own == none ? rows_.size() : first + warps_;
  for (std::size_t i = first; i < end; ++i) {
    if (has_work(stage, i % warps_)) rows_[i].push_back({number, numbers});
  }
}

// The first call of each warp has a fixed place, and each call says where the next one is, or 0.
std::string CallTable::flush(FunctionWriter& out, std::vector<std::int64_t>& arguments) {
  if (cases_.empty()) return {};
  const std::size_t start = arguments.size();
  arguments.resize(start + rows_.size() * device::call_words);
  std::size_t first = start;
  for (const std::vector<Row>& rows : std::exchange(rows_, {})) {
    std::size_t place = std::exchange(first, first + device::call_words);
    for (const Row& row : rows) {
      if (&row != rows.data()) {
        arguments[place + 1] = static_cast<std::int64_t>(arguments.size());
        place = arguments.size();
        arguments.resize(place + device::call_words);
      }
      arguments[place] = row.statement;
      std::ranges::copy(row.numbers, &arguments[place + 2]);
    }
  }
  std::string text =
      fmt::format("each_call(w, {}, [&](int statement, auto number) RANVIER_BODY {{\nswitch (statement) {{\n",
                  out.integer("calls", static_cast<std::int64_t>(start)));
  for (const auto& [statement, number] : std::exchange(cases_, {}))
    text += fmt::format("case {}:\n{}break;\n", number, statement);
  return text + "}\n});\n";
}

}  // namespace ranvier::kernels

#include "emitter/guards.hpp"

#include <algorithm>

namespace ranvier::kernels {
namespace {

using core::none;
using std::uint32_t;

constexpr int branch_cost = 16;

// Whether a condition holds only in lanes where the guard does. Real conditions are shallow, so the search
// gives up on a deep one.
bool implies(Code code, uint32_t condition, uint32_t guard, int depth = 8) {
  if (condition == guard) return true;
  const auto [op, a, b, c, imm] = code[condition];
  if (depth == 0 || (op != RANVIER_OP_AND && op != RANVIER_OP_OR)) return false;
  const bool first = implies(code, a, guard, depth - 1);
  return first == (op == RANVIER_OP_AND) ? first : implies(code, b, guard, depth - 1);
}

// `unchecked` has the guards that the program would have without its checks, or is empty to find those.
std::vector<uint32_t> needs(Code code, const std::vector<bool>& is_pinned,
                            std::span<const uint32_t> unchecked) {
  constexpr uint32_t unused = none - 1;
  std::vector<uint32_t> guards(code.size(), unused);
  for (auto i = static_cast<uint32_t>(code.size()); i-- > 0;) {
    const auto [op, a, b, c, imm] = code[i];
    const bool is_unused = guards[i] == unused;
    if (is_unused || is_pinned[i] || !(core::is_arithmetic(op) || op == RANVIER_OP_RANDOM)) guards[i] = none;
    if (op == RANVIER_OP_ASSUME_RANGE) continue;
    if (unchecked.empty() && (core::is_check(op) || (is_unused && core::is_arithmetic(op)))) continue;
    const std::vector<uint32_t> operands = operands_of(code[i]);
    for (std::size_t k = 0; k < operands.size(); ++k) {
      uint32_t guard = guards[i] == none && op == RANVIER_OP_SELECT && k == 1 ? a : guards[i];
      if (op == RANVIER_OP_CHECK_EXACT && k == 0 && code[b].op != RANVIER_OP_CONST)
        guard = unchecked[a] != none && implies(code, b, unchecked[a]) ? unchecked[a] : b;
      guards[operands[k]] = guards[operands[k]] == unused || guards[operands[k]] == guard ? guard : none;
    }
  }
  return guards;
}

}  // namespace

std::vector<uint32_t> find_guards(Code code, const std::vector<bool>& is_pinned) {
  std::vector<uint32_t> guards = needs(code, is_pinned, needs(code, is_pinned, {}));
  std::vector<bool> is_worthwhile(code.size());
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (guards[i] != none && core::opcodes[code[i].op].cost >= branch_cost) is_worthwhile[guards[i]] = true;
  }
  std::ranges::replace_if(
      guards, [&](uint32_t guard) { return guard != none && !is_worthwhile[guard]; }, none);
  return guards;
}

}  // namespace ranvier::kernels

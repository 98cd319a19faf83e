#include "targets/interpreter/vector/fused_update.hpp"

namespace ranvier::kernels {

FusedUpdate fuse_update(const core::ImageView& image, Code code, std::span<const int> readers) {
  constexpr core::Instruction nothing{RANVIER_OP_CONST};
  FusedUpdate fused{{code.begin(), code.end()}, {}};
  std::vector<int> users(code.size());
  std::map<int, std::size_t> first_stores;  // by variable
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (core::is_assertion(code[i].op)) fused.code[i] = nothing;
    for (const std::uint32_t operand : operands_of(fused.code[i])) ++users[operand];
    if (core::stores_variable(code[i].op)) first_stores.try_emplace(code[i].imm, i);
  }
  const auto is_only = [&](std::size_t i, int op) {
    return code[i].op == op && users[i] == 1 && readers[code[i].imm] == 1 &&
           image.variables[code[i].imm].width == 1;
  };
  for (std::size_t i = 0; i < code.size(); ++i) {
    const auto [op, a, b, c, imm] = code[i];
    const auto [take, load] = code[a].op == RANVIER_OP_TAKE ? std::pair(a, b) : std::pair(b, a);
    if (op != RANVIER_OP_ADD || !is_only(take, RANVIER_OP_TAKE) || !is_only(load, RANVIER_OP_LOAD)) continue;
    // The program must then overwrite the current, or what arrived would stay in it.
    const auto store = first_stores.find(code[load].imm);
    if (store == first_stores.end() || store->second < i || image.carries_of(code[take].imm) != core::none ||
        image.variables[code[take].imm].holds_carries())
      continue;
    fused.currents[code[take].imm] = code[load].imm;
    fused.code[i] = code[load];
    fused.code[take] = fused.code[load] = nothing;
  }
  return fused;
}

}  // namespace ranvier::kernels

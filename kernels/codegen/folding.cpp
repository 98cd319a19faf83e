#include "codegen/folding.hpp"

#include <array>

namespace ranvier::kernels {
namespace {

using core::slice;
using std::uint32_t;

// How many instructions and tables read each variable, or add to it past the fabric.
std::vector<int> count_uses(const ShardView& image, const FabricPlan& fabric) {
  std::vector<int> uses(image.variables.size());
  const auto use = [&](uint32_t variable) {
    if (variable < uses.size()) ++uses[variable];
  };
  const auto use_in = [&](core::Range code, bool takes_variables) {
    for (const auto& [op, a, b, c, variable] : slice(image.code, code)) {
      if (op == RANVIER_OP_LOAD || op == RANVIER_OP_LOADX || (op == RANVIER_OP_TAKE && takes_variables))
        use(variable);
    }
  };
  for (const core::Phase& phase : image.phases) use_in(phase.code, true);
  for (const core::Collective& collective : image.collectives) {
    for (const uint32_t variable : {collective.key, collective.mask, collective.result}) use(variable);
  }
  for (const core::Pass& pass : image.passes) {
    use_in(pass.code, false);
    for (const uint32_t variable : {pass.source_flag, pass.target_flag}) use(variable);
  }
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    use_in(connection.weight, false);
    use_in(connection.finish, false);
    const bool is_silent = image.stored_synapses(connection) == 0;
    if (connection.passes.count != 0 || !(fabric.holds(i) || is_silent)) use(connection.accumulator);
  }
  return uses;
}

void add_folds(const ShardView& image, std::span<const core::Instruction> code, const std::vector<int>& uses,
               std::map<uint32_t, uint32_t>& folds) {
  std::vector<int> readers(code.size());
  std::map<int, std::size_t> first_stores;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].op == RANVIER_OP_ASSUME_RANGE) continue;
    const std::array operands{code[i].a, code[i].b, code[i].c};
    for (int k = 0; k < core::operand_count(code[i].op); ++k) ++readers[operands[k]];
    if (code[i].op == RANVIER_OP_STORE || code[i].op == RANVIER_OP_STOREX)
      first_stores.try_emplace(code[i].imm, i);
  }
  const auto is_only = [&](std::size_t i, int op) {
    return code[i].op == op && readers[i] == 1 && uses[code[i].imm] == 1;
  };
  for (const core::Instruction& sum : code) {
    if (sum.op != RANVIER_OP_ADD) continue;
    const auto [take, load] =
        code[sum.a].op == RANVIER_OP_TAKE ? std::pair(sum.a, sum.b) : std::pair(sum.b, sum.a);
    if (!is_only(take, RANVIER_OP_TAKE) || !is_only(load, RANVIER_OP_LOAD)) continue;
    // The program must then overwrite the variable, or what arrived would stay in it.
    const auto store = first_stores.find(code[load].imm);
    if (store != first_stores.end() && store->second > load && image.variables[code[load].imm].width == 1) {
      folds[code[take].imm] = code[load].imm;
    }
  }
}

}  // namespace

std::map<uint32_t, uint32_t> find_folds(const ShardView& image, const FabricPlan& fabric,
                                        const std::map<uint32_t, SafeRegion>& safe_regions) {
  if (fabric.layout.slots != 1) return {};
  const std::vector<int> uses = count_uses(image, fabric);
  std::map<uint32_t, uint32_t> folds;
  // A later phase might find its variable overwritten by an earlier one.
  for (uint32_t group = 0; group < image.groups.size(); ++group) {
    const auto phases = slice(image.phases, image.groups[group].phases);
    if (phases.empty()) continue;
    if (!has_checks(slice(image.code, phases[0].code)) || safe_regions.contains(group))
      add_folds(image, slice(image.code, phases[0].code), uses, folds);
  }
  std::erase_if(folds, [&](const auto& fold) { return !fabric.places.contains(fold.first); });
  if (folds.size() != fabric.places.size()) folds.clear();
  return folds;
}

}  // namespace ranvier::kernels

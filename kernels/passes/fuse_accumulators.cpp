// fuse_accumulators: a current-based neuron only ever adds its accumulator to a current. Spikes can then be
// added to the current itself, which spares reading and clearing the accumulator. The accumulator still
// serves in steps that the host observes, and in those before a check of overflow that may fail, which needs
// the two apart.
#include "ir/microcode.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

// For each buffer, how many stages touch it, other than deliveries that can fuse. An accumulator that no such
// delivery adds to counts as touched once more.
std::vector<int> count_other_users(const Compilation& c) {
  std::vector<int> users(c.program.buffers.size());
  std::vector<bool> has_fusing_delivery(users.size());
  for_all_stages(c.program, [&](const Stage& stage) {
    const bool can_fuse = stage.action == Action::deliver_spikes && c.traits_of(stage.connection).can_fuse;
    std::uint32_t previous = none;
    for (const Access& access : stage.accesses) {
      if (can_fuse) has_fusing_delivery[access.buffer] = true;
      if (!can_fuse && std::exchange(previous, access.buffer) != access.buffer) ++users[access.buffer];
    }
  });
  for (std::uint32_t i = 0; i < users.size(); ++i) {
    if (c.program.is_accumulator(i) && (!has_fusing_delivery[i] || c.program.image.carries_of(i) != none))
      ++users[i];
  }
  return users;
}

void fuse_in_update(Program& program, Code code, const std::vector<int>& users) {
  std::vector<int> readers(code.size());
  std::map<int, int> loads;                 // by variable
  std::map<int, std::size_t> first_stores;  // by variable
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].op == RANVIER_OP_ASSUME_RANGE) continue;
    for (const std::uint32_t operand : operands_of(code[i])) ++readers[operand];
    if (core::stores_variable(code[i].op)) {
      first_stores.try_emplace(code[i].imm, i);
    } else if (core::names_variable(code[i].op, RANVIER_UPDATE)) {
      ++loads[code[i].imm];
    }
  }
  const auto is_only = [&](std::size_t i, int op) {
    return code[i].op == op && readers[i] == 1 && loads[code[i].imm] == 1 && users[code[i].imm] == 1;
  };
  for (const core::Instruction& sum : code) {
    if (sum.op != RANVIER_OP_ADD) continue;
    const auto [take, load] =
        code[sum.a].op == RANVIER_OP_TAKE ? std::pair(sum.a, sum.b) : std::pair(sum.b, sum.a);
    if (!is_only(take, RANVIER_OP_TAKE) || !is_only(load, RANVIER_OP_LOAD)) continue;
    // The program must then overwrite the variable, or what arrived would stay in it.
    const auto store = first_stores.find(code[load].imm);
    if (store != first_stores.end() && store->second > load && program.buffers[code[load].imm].width() == 1)
      program.buffers[code[take].imm].fused_into = code[load].imm;
  }
}

}  // namespace

void fuse_accumulators(Compilation& c) {
  Program& program = c.program;
  const std::vector<int> users = count_other_users(c);
  for_all_stages(program, [&](const Stage& stage) {
    if (stage.action != Action::run_phase || program.image.groups[stage.group].phases.count != 1) return;
    const Code code = core::slice(program.image.code, stage.code);
    if (!has_checks(code) || program.groups[stage.group].safe_region) fuse_in_update(program, code, users);
  });
}

}  // namespace ranvier::kernels::passes

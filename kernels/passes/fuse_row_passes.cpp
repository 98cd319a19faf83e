// fuse_row_passes: a rule often flags just the sources that spiked. Its pass over their rows then takes the
// list that the delivery had. That spares a search of the flags, and finds the rows still in the cache.
#include <algorithm>

#include "ir/hazards.hpp"
#include "ir/microcode.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

// Whether a value is not 0 in just the lanes in which a variable is not.
bool follows(Code code, std::uint32_t value, std::uint32_t variable) {
  const core::Instruction& own = code[value];
  if (own.op == RANVIER_OP_LOAD) return std::cmp_equal(own.imm, variable);
  if (own.op != RANVIER_OP_XOR || !is_constant(code[own.b], 1)) return false;
  const core::Instruction& test = code[own.a];
  return test.op == RANVIER_OP_EQ && is_constant(code[test.b], 0) && follows(code, test.a, variable);
}

// Whether a pass visits the rows of this step's spikes, and nothing else.
bool visits_spiking_rows(const Program& program, const Stage& stage) {
  const core::ImageView& image = program.image;
  const core::Pass& pass = image.passes[stage.index];
  const core::Connection& connection = image.connections[stage.connection];
  if (pass.source_flag == none || pass.target_flag != none || pass.repeat != 1 || pass.early != 0 ||
      image.variables[pass.source_flag].width != 1 ||
      image.variables[pass.source_flag].role == core::role_spikes)
    return false;
  int stores = 0;
  bool is_copy = false;
  for (std::uint32_t i = connection.passes.first; i < connection.passes.end(); ++i) {
    const core::Pass& other = image.passes[i];
    const Code code = core::slice(image.code, other.code);
    for (const core::Instruction& store : code) {
      if (!core::stores_variable(store.op) || std::cmp_not_equal(store.imm, pass.source_flag)) continue;
      ++stores;
      is_copy = store.op == RANVIER_OP_STORE && (i < stage.index || other.early != 0) && other.period == 1 &&
                other.gate == none && follows(code, store.a, image.groups[connection.source].spikes());
    }
  }
  return stores == 1 && is_copy;
}

void keep_fields_to_threads(const Program& program, Stage& stage, std::uint32_t connection) {
  for (Access& access : stage.accesses) {
    if (std::ranges::count(program.connections[connection].planes, access.buffer) != 0)
      access.reach = Reach::own_lanes;
  }
}

}  // namespace

void fuse_row_passes(Compilation& c) {
  Program& program = c.program;
  if (!program.shard.is_whole()) return;
  std::vector<Stage> kept;
  std::map<std::uint32_t, std::size_t> lists;  // by connection: where the stage is that has its delivery
  for (Stage& stage : std::exchange(program.entries[0].stages, {})) {
    for (const Stage& inner : stage.body) {
      if (inner.action == Action::deliver_spikes) lists[inner.connection] = kept.size();
    }
    const auto list = stage.action == Action::pass_over_synapses ? lists.find(stage.connection) : lists.end();
    if (list == lists.end() || !c.traits_of(stage.connection).can_pass_over_list ||
        !visits_spiking_rows(program, stage)) {
      kept.push_back(std::move(stage));
      continue;
    }
    Stage fused = stage;
    const std::uint32_t flag = program.image.passes[stage.index].source_flag;
    const bool loads_flag =
        std::ranges::any_of(core::slice(program.image.code, stage.code), [&](const core::Instruction& load) {
          return core::loads_variable(load.op) && std::cmp_equal(load.imm, flag);
        });
    if (!loads_flag)
      std::erase_if(fused.accesses, [&](const Access& access) { return access.buffer == flag; });
    // A long list comes in parts, and a later part must not see what the pass did for an earlier one.
    const bool writes_only_fields = std::ranges::none_of(fused.accesses, [&](const Access& access) {
      return scope_of(program, access) == Scope::grid ||
             (access.mode != Mode::read && access.buffer < program.image.variables.size());
    });
    const std::span later = std::span(kept).subspan(list->second + 1);
    if (!writes_only_fields ||
        std::ranges::any_of(later, [&](const Stage& other) { return conflict(fused, other); })) {
      kept.push_back(std::move(stage));
      continue;
    }
    Stage& owner = kept[list->second];
    fused.takes_spikes = true;
    fused.ends_with_barrier = false;
    if (c.traits_of(stage.connection).keeps_row_threads) {
      for (Stage& earlier : owner.body) keep_fields_to_threads(program, earlier, stage.connection);
      keep_fields_to_threads(program, fused, stage.connection);
    } else if (program.target.has_threads())
      owner.body.push_back({.kind = StageKind::barrier,
                            .action = Action::sync_worker,
                            .ends_with_barrier = true,
                            .block_class = program.class_of(fused)});
    owner.body.push_back(std::move(fused));
  }
  program.entries[0].stages = std::move(kept);
}

}  // namespace ranvier::kernels::passes

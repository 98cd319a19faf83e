// split_at_exchanges: under MPI, splits the step wherever the ranks exchange data, and makes an entry point
// of each part. support/shards.h says what each entry point must do.
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void split_at_exchanges(Compilation& c) {
  Program& program = c.program;
  const Shard shard = program.shard;
  if (shard.is_whole()) return;
  const bool updates_apart = shard.has(RANVIER_GHOST);
  std::map<std::uint32_t, std::vector<Stage>, std::greater<>> entries{{RANVIER_MAIN_ENTRY, {}}};
  if (updates_apart) entries[RANVIER_UPDATE_ENTRY];
  if (shard.has(RANVIER_DELAYED_GHOST)) entries[RANVIER_GHOST_ENTRY];
  for (Stage& stage : program.entries[0].stages) {
    std::uint32_t entry = RANVIER_MAIN_ENTRY;
    if (stage.action == Action::run_phase || stage.action == Action::combine) {
      const core::Range phases = program.image.groups[stage.group].phases;
      const bool is_split = shard.is(stage.group, RANVIER_SPLIT_RANGE);
      if (is_split && stage.action == Action::combine) continue;  // the ranks reduce together
      if (updates_apart) entry = RANVIER_UPDATE_ENTRY;
      if (is_split && stage.index + 1 < phases.end())
        entry = RANVIER_PHASE_ENTRY + stage.index - phases.first;
    } else if (stage.kind == StageKind::deliver && shard.is(stage.source, RANVIER_DELAYED_GHOST)) {
      entry = RANVIER_GHOST_ENTRY;
    }
    entries[entry].push_back(std::move(stage));
  }
  program.entries.clear();
  for (auto& [number, stages] : entries) program.entries.push_back({number, std::move(stages)});
}

}  // namespace ranvier::kernels::passes

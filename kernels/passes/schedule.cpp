// schedule: places barriers, from what the stages read and write. Each goes as late as it can, just before
// the first stage that conflicts with an earlier one, so that it covers as many hazards as possible.
#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

Stage barrier_stage(Action action, std::uint32_t block_class = none) {
  return {.kind = StageKind::barrier,
          .action = action,
          .ends_with_barrier = action != Action::sync_grid_if_hazard,
          .block_class = block_class};
}

// If the stages repeat, a round starts with whatever the round before may have left pending. Returns what is
// pending at the end.
template <class Hazards, class MakeBarrier>
Hazards place_barriers(std::vector<Stage>& stages, bool repeats, Hazards at_start, MakeBarrier make_barrier) {
  for (;;) {
    Hazards pending = at_start;
    std::vector<Stage> placed;
    for (const Stage& stage : stages) {
      if (pending.conflict(stage) != none) pending.pass(placed.emplace_back(make_barrier(stage)));
      pending.pass(placed.emplace_back(stage));
    }
    if (repeats && at_start.merge(pending)) continue;
    stages = std::move(placed);
    return pending;
  }
}

// If a stage that touches a buffer does not run in every step, only the run can tell when a grid barrier is
// needed. Buffers beyond the 32nd share bits, which can only add barriers.
void assign_hazard_bits(Program& program, const std::set<std::uint32_t>& grid_buffers) {
  for_all_stages(program, [&](const Stage& stage) {
    if (!stage.is_conditional()) return;
    const GridAccesses own(program, grid_buffers, stage);
    for (const std::set<std::uint32_t>& buffers : {own.reads, own.writes}) {
      for (const std::uint32_t buffer : buffers)
        program.hazard_bits.try_emplace(buffer, 1U << program.hazard_bits.size() % 32);
    }
  });
}

void place_conditional_barriers(const Program& program, const std::set<std::uint32_t>& grid_buffers,
                                std::vector<Stage>& stages) {
  for (Stage& stage : std::exchange(stages, {})) {
    const GridAccesses own(program, grid_buffers, stage);
    Stage barrier = barrier_stage(Action::sync_grid_if_hazard);
    barrier.condition = stage.condition;
    barrier.hazard_reads = stage.hazard_reads = hazard_mask(program, own.reads);
    barrier.hazard_writes = hazard_mask(program, own.writes);
    if ((barrier.hazard_reads | barrier.hazard_writes) != 0) stages.push_back(std::move(barrier));
    stages.push_back(std::move(stage));
  }
}

}  // namespace

void schedule(Compilation& c) {
  Program& program = c.program;
  const std::set<std::uint32_t> grid_buffers = find_grid_buffers(program);
  assign_hazard_bits(program, grid_buffers);
  const auto worker_barrier = [&](const Stage& stage) {
    return barrier_stage(Action::sync_worker, program.class_of(stage));
  };
  for (EntryPoint& entry : program.entries) {
    const bool repeats = entry.number == RANVIER_MAIN_ENTRY;
    place_barriers(entry.stages, repeats, GridHazards(program, grid_buffers),
                   [](const Stage&) { return barrier_stage(Action::sync_grid); });
    place_conditional_barriers(program, grid_buffers, entry.stages);
    place_barriers(entry.stages, repeats, WorkerHazards(program, false), worker_barrier);
    if (program.exchange_period == 1) continue;
    place_barriers(entry.stages, repeats, WorkerHazards(program), [&](const Stage& stage) {
      Stage barrier = worker_barrier(stage);
      barrier.awaits_meeting = true;
      return barrier;
    });
  }
  if (!place_barriers(program.prologue, false, WorkerHazards(program), worker_barrier).is_clear())
    program.prologue.push_back(barrier_stage(Action::sync_worker));
}

}  // namespace ranvier::kernels::passes

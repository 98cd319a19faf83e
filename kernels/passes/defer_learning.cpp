// defer_learning: the passes over synapses that end a step take longest in whichever block had most spikes,
// and all others then wait for its next ones. So they are put off until those spikes are on their way.
#include <algorithm>

#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void defer_learning(Compilation& c) {
  Program& program = c.program;
  std::vector<Stage>& stages = program.entries[0].stages;
  if (!program.target.has_threads() || !program.shard.is_whole() || has_many_stages(c) ||
      !find_grid_buffers(program).empty())
    return;
  const auto send = std::ranges::find(stages, Action::send_spikes, &Stage::action);
  const auto tail = std::find_if(stages.rbegin(), stages.rend(), [&](const Stage& stage) {
                      return stage.action != Action::pass_over_synapses ||
                             !c.traits_of(stage.connection).can_pass_over_list;
                    }).base();
  if (send == stages.end() || tail == stages.end() || program.exchange_period != 1) return;

  std::vector<Stage> deferred(tail, stages.end());
  std::map<std::uint32_t, std::uint64_t> sizes;  // by connection
  for (const Stage& stage : deferred)
    sizes[stage.connection] = program.image.stored_synapses(program.image.connections[stage.connection]);
  std::uint64_t synapses = 0;
  for (const auto& [connection, size] : sizes) synapses += size;
  if (synapses < 1 << 17) return;  // the passes are then short in every block
  const auto must_follow = [&](const Stage& stage) {
    return !stage.body.empty() || stage.kind == StageKind::barrier || stage.kind == StageKind::deliver ||
           std::ranges::any_of(deferred, [&](const Stage& own) { return conflict(own, stage); });
  };
  if (std::any_of(stages.begin(), send, must_follow)) return;
  for (Stage& stage : std::span(tail, stages.end())) stage.condition.timing = Timing::if_observed;
  for (Stage& stage : deferred) {
    stage.condition.timing = Timing::deferred;
    // Receiving the spikes now has the barrier that must stand between its reads and the next spikes.
    std::erase_if(stage.accesses, [&](const Access& access) { return access.buffer == program.spike_queue; });
  }
  stages.insert(std::find_if(send + 1, tail, must_follow), deferred.begin(), deferred.end());
}

}  // namespace ranvier::kernels::passes

// sink_source_passes: a block that has its own copy of a large source also runs the rule's passes over all
// of it. Those move to the end of the source's deliveries, where they fill the waits for rows.
#include <algorithm>

#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

// Moves a pass into the body of the stage that lists its group's spikes, if it can cross all up to there.
bool sink(std::vector<Stage>& stages, std::size_t index) {
  const Stage& pass = stages[index];
  const auto later = std::span(stages).subspan(index + 1);
  const auto list = std::ranges::find_if(later, [&](const Stage& stage) {
    return stage.action == Action::list_local_spikes && stage.source == pass.group;
  });
  if (list == later.end()) return false;
  bool is_free = true;
  const std::span crossed(later.begin(), list + 1);
  for_each_stage(crossed, [&](const Stage& stage) { is_free = is_free && !conflict(pass, stage); });
  if (is_free) list->body.push_back(pass);
  return is_free;
}

}  // namespace

void sink_source_passes(Compilation& c) {
  Program& program = c.program;
  if (!program.target.has_threads() || !program.shard.is_whole() || has_many_stages(c)) return;
  std::vector<Stage>& stages = program.entries[0].stages;
  for (std::size_t i = stages.size(); i-- > 0;) {
    if (stages[i].action != Action::pass_over_neurons || stages[i].is_conditional()) continue;
    const GroupPlan& group = program.groups[stages[i].group];
    if (group.block_class == none && std::cmp_greater_equal(group.tiling.tile, 2 * program.threads) &&
        sink(stages, i))
      stages.erase(stages.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace ranvier::kernels::passes

// overlap: reorders independent stages, so that workers have something to do while spikes and keys travel.
#include <algorithm>

#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

// Updates of different groups are independent. Groups that every worker replicates go first. A group that is
// replicated block by block goes between its target's publishing of keys and the wait for the others' keys.
void reorder_updates(const Program& program, std::vector<Stage>& stages) {
  std::vector<Stage> first, rest;
  std::map<std::uint32_t, std::vector<Stage>> followers;  // by the group that they follow
  for (Stage& stage : stages) {
    const bool is_update = stage.kind == StageKind::update || stage.kind == StageKind::reduce;
    const std::uint32_t group = is_update ? stage.group
                                : stage.action == Action::format_specific && stage.kind == StageKind::exchange
                                    ? stage.source
                                    : none;
    const GroupPlan* plan = group == none ? nullptr : &program.groups[group];
    if (plan == nullptr || !plan->is_replicated || (plan->follows == none && !is_update)) {
      rest.push_back(std::move(stage));
    } else {
      (plan->follows == none ? first : followers[plan->follows]).push_back(std::move(stage));
    }
  }
  stages = std::move(first);
  for (Stage& stage : rest) {
    const auto own = followers.find(stage.group);
    const auto add_followers = [&] {
      if (own != followers.end())
        std::ranges::move(std::exchange(own->second, {}), std::back_inserter(stages));
    };
    const bool fires = stage.kind == StageKind::update && stage.source != none;
    if (stage.action == Action::combine) add_followers();
    stages.push_back(std::move(stage));
    if (fires) add_followers();
  }
}

// Moves the passes over neurons that `may_move` up to the stage `place`, if nothing in between touches what
// they do.
template <class MayMove>
void hoist_passes(std::vector<Stage>& stages, std::vector<Stage>::iterator place, MayMove may_move) {
  std::vector<Stage> tail(std::make_move_iterator(place), std::make_move_iterator(stages.end())), kept;
  stages.erase(place, stages.end());
  std::set<std::pair<std::uint32_t, Mode>> touched;
  const auto depends = [&](const Access& access) {
    return std::ranges::any_of(std::array{Mode::read, Mode::write, Mode::add}, [&](Mode earlier) {
      return !commute(earlier, access.mode) && touched.contains({access.buffer, earlier});
    });
  };
  for (Stage& stage : tail) {
    if ((stage.action == Action::pass_over_neurons || stage.action == Action::publish_source_state) &&
        std::ranges::none_of(stage.accesses, depends) && may_move(stage)) {
      stages.push_back(std::move(stage));
      continue;
    }
    const std::span alone(&stage, 1);
    for_each_stage(alone, [&](const Stage& own) {
      for (const Access& access : own.accesses) touched.emplace(access.buffer, access.mode);
    });
    kept.push_back(std::move(stage));
  }
  std::ranges::move(kept, std::back_inserter(stages));
}

bool waits_for_spikes(const Stage& stage) {
  return !stage.body.empty() || stage.action == Action::await_grid || stage.kind == StageKind::deliver;
}

}  // namespace

void overlap(Compilation& c) {
  const std::set<std::uint32_t> grid_buffers = find_grid_buffers(c.program);
  for (EntryPoint& entry : c.program.entries) {
    reorder_updates(c.program, entry.stages);
    std::vector<Stage>& stages = entry.stages;
    hoist_passes(stages, std::ranges::find_if(stages, waits_for_spikes),
                 [&](const Stage& stage) { return GridAccesses(c.program, grid_buffers, stage).empty(); });
    // The others go together after the deliveries, so that one grid barrier serves all connections that
    // learn.
    const auto last = std::find_if(stages.rbegin(), stages.rend(),
                                   [](const Stage& stage) { return stage.kind != StageKind::learn; });
    hoist_passes(stages, last.base(), [](const Stage&) { return true; });
  }
}

}  // namespace ranvier::kernels::passes

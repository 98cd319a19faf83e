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

// Moves the late passes over neurons up to where the spikes have just been sent, if nothing in between
// touches what they do.
void hoist_passes(const Program& program, const std::set<std::uint32_t>& grid_buffers,
                  std::vector<Stage>& stages) {
  const auto waits = [](const Stage& stage) {
    return !stage.body.empty() || stage.action == Action::await_grid || stage.kind == StageKind::deliver;
  };
  const auto wait = std::ranges::find_if(stages, waits);
  std::vector<Stage> tail(std::make_move_iterator(wait), std::make_move_iterator(stages.end())), kept;
  stages.erase(wait, stages.end());
  std::set<std::pair<std::uint32_t, Mode>> touched;
  const auto depends = [&](const Access& access) {
    return std::ranges::any_of(std::array{Mode::read, Mode::write, Mode::add}, [&](Mode earlier) {
      return !commute(earlier, access.mode) && touched.contains({access.buffer, earlier});
    });
  };
  for (Stage& stage : tail) {
    if (stage.action == Action::pass_over_neurons && std::ranges::none_of(stage.accesses, depends) &&
        GridAccesses(program, grid_buffers, stage).empty()) {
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

}  // namespace

void overlap(Compilation& c) {
  const std::set<std::uint32_t> grid_buffers = find_grid_buffers(c.program);
  for (EntryPoint& entry : c.program.entries) {
    reorder_updates(c.program, entry.stages);
    hoist_passes(c.program, grid_buffers, entry.stages);
  }
}

}  // namespace ranvier::kernels::passes

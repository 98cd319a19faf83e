// route_spikes: adds the stages that bring each delivery its list of spikes. A worker lists a local group's
// spikes itself. All other spikes go through the spike queues: each worker sends its own, and receives
// everyone's.
#include <algorithm>

#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

Stage exchange_stage(Action action) {
  return {.kind = StageKind::exchange, .action = action, .ends_with_barrier = action != Action::send_spikes};
}

// The deliveries of an entry point, with what brings them their spikes.
std::vector<Stage> route(Program& program, std::uint32_t entry, std::vector<Stage> deliveries) {
  std::vector<Stage> sends, rest;
  std::map<std::uint32_t, Stage> local_lists;  // by source
  Stage receive =
      exchange_stage(entry == RANVIER_GHOST_ENTRY ? Action::list_ghost_spikes : Action::receive_spikes);
  bool has_grid_barrier = false;  // one serves all the formats that ask for it
  for (Stage& stage : deliveries) {
    if (stage.action == Action::arrive_grid) {
      has_grid_barrier = true;
    } else if (!stage.takes_spikes) {
      (stage.kind == StageKind::deliver ? rest : sends).push_back(std::move(stage));
    } else if (stage.source != none && program.groups[stage.source].is_local) {
      Stage& list =
          local_lists.try_emplace(stage.source, exchange_stage(Action::list_local_spikes)).first->second;
      list.source = stage.source;
      list.accesses = {{program.image.groups[stage.source].spikes(), Mode::read, Reach::all_lanes}};
      list.body.push_back(std::move(stage));
    } else {
      if (stage.source != none && entry != RANVIER_GHOST_ENTRY) program.groups[stage.source].is_queued = true;
      receive.body.insert(stage.source == none ? receive.body.begin() : receive.body.end(), std::move(stage));
    }
  }

  if (!receive.body.empty() && entry != RANVIER_GHOST_ENTRY) {
    Stage send = exchange_stage(Action::send_spikes);
    send.accesses = {{program.spike_queue, Mode::read, Reach::tile}};
    send.releases_reads = true;
    // No grid barrier may stand inside the exchange, so the sender answers for what the deliveries read.
    for (const Stage& stage : receive.body) {
      std::ranges::copy_if(stage.accesses, std::back_inserter(send.accesses),
                           [&](const Access& access) { return scope_of(program, access) == Scope::grid; });
    }
    sends.insert(sends.begin(), std::move(send));
  }
  if (has_grid_barrier) {
    sends.push_back({.kind = StageKind::barrier, .action = Action::arrive_grid});
    sends.back().releases_reads = sends[0].action != Action::send_spikes;
    rest.insert(rest.begin(),
                {.kind = StageKind::barrier, .action = Action::await_grid, .ends_with_barrier = true});
  }
  for (auto& [source, list] : local_lists) sends.push_back(std::move(list));
  if (!receive.body.empty()) sends.push_back(std::move(receive));
  std::ranges::move(rest, std::back_inserter(sends));
  for (Stage& stage : sends) {
    stage.awaits_meeting = program.exchange_period > 1 && stage.kind != StageKind::deliver &&
                           stage.action != Action::list_local_spikes;
  }
  return sends;
}

void size_queues(Program& program) {
  std::vector<std::uint64_t> lanes(program.workers);
  for (const GroupPlan& group : program.groups) {
    if (!group.is_queued) continue;
    for (int i = 0; i < group.tiling.tiles; ++i) lanes[group.tiling.first_worker + i] += group.tiling.tile;
    program.queues_payloads = program.queues_payloads || group.is_graded;
  }
  const std::uint64_t most = std::ranges::max(lanes) * program.exchange_period;
  program.buffers[program.spike_queue].axes = {
      {"worker", program.workers},
      {"parity", 2},
      {"word", most == 0 ? 0 : round_up(most + 1, device::line_words) * (program.queues_payloads ? 2 : 1)}};
}

}  // namespace

void route_spikes(Compilation& c) {
  Program& program = c.program;
  const auto is_delivery = [](const Stage& stage) {
    return stage.kind != StageKind::update && stage.kind != StageKind::reduce &&
           stage.kind != StageKind::learn;
  };
  for (EntryPoint& entry : program.entries) {
    std::vector<Stage>& stages = entry.stages;
    const auto first = std::ranges::find_if(stages, is_delivery),
               last = std::find_if_not(first, stages.end(), is_delivery);
    std::vector<Stage> routed = route(program, entry.number, {first, last});
    stages.insert(stages.erase(first, last), routed.begin(), routed.end());
  }
  size_queues(program);

  std::vector<bool> is_read(program.buffers.size()), is_sent(program.groups.size());
  for_all_stages(program, [&](const Stage& stage) {
    for (const Access& access : stage.accesses)
      is_read[access.buffer] = is_read[access.buffer] || access.mode == Mode::read;
  });
  for (std::uint32_t i = 0; i < program.connections.size(); ++i) {
    if (c.traits_of(i).serves_all_sources) is_sent[program.image.connections[i].source] = true;
  }
  for_all_stages(program, [&](Stage& stage) {
    if (stage.kind != StageKind::update || stage.source == none) return;
    GroupPlan& group = program.groups[stage.source];
    group.is_stored = group.is_graded || is_read[program.image.groups[stage.source].spikes()];
    if (group.is_queued || is_sent[stage.source])
      stage.accesses.push_back({program.spike_queue, Mode::add, Reach::tile});
  });
}

}  // namespace ranvier::kernels::passes

// replicate_source_state: a rule's synapses read what it keeps for their sources, such as a trace. Where the
// sources are few, each worker of the target computes all of that itself, from the spikes that it receives
// anyway. The rule then needs no grid barrier.
#include <algorithm>

#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

using std::uint32_t;

// Whether all that the connection reads of its sources follows from this step's spikes and its own state.
bool is_self_contained(const Program& program, uint32_t index) {
  const core::ImageView& image = program.image;
  const core::Connection& connection = image.connections[index];
  const uint32_t spikes = image.groups[connection.source].spikes();
  bool has_remote_reads = false;
  for (const Stage& stage : program.entries[0].stages) {
    if (stage.connection != index || stage.action == Action::format_specific) continue;
    const bool is_late = stage.kind == StageKind::learn && image.passes[stage.index].early == 0;
    const bool is_of_sources =
        stage.kind == StageKind::learn && image.passes[stage.index].hook == RANVIER_SOURCE_PASS;
    for (const Access& access : stage.accesses) {
      if (access.buffer >= image.variables.size()) continue;
      const bool is_own = access.buffer - connection.variables.first < connection.variables.count;
      const bool is_source_side =
          program.buffers[access.buffer].has_lanes() && (is_of_sources || access.reach == Reach::all_lanes);
      if (program.buffers[access.buffer].is_shared_by_workers) return false;
      if (is_source_side && !is_own && !(access.buffer == spikes && is_of_sources && is_late)) return false;
      has_remote_reads = has_remote_reads || access.reach == Reach::all_lanes;
    }
  }
  return has_remote_reads;
}

bool is_small(const Program& program, const core::Connection& connection) {
  const uint32_t sources = program.image.groups[connection.source].size;
  std::uint64_t words = sources;
  for (const core::Variable& variable : core::slice(program.image.variables, connection.variables))
    words += variable.side == RANVIER_SOURCES ? variable.words() : 0;
  return sources <= 4096 && words <= program.target.shared_words * 3 / 4;
}

void replicate(Program& program, uint32_t index) {
  const core::ImageView& image = program.image;
  const core::Connection& connection = image.connections[index];
  const auto copy = static_cast<uint32_t>(program.groups.size());
  const GroupPlan target = program.groups[connection.target];
  GroupPlan& plan = program.groups.emplace_back();
  const int size = program.groups[connection.source].tiling.size;
  plan.tiling = {.size = size,
                 .tile = static_cast<int>(round_up(size, 32)),
                 .first_worker = target.tiling.first_worker,
                 .tiles = target.tiling.tiles,
                 .copies = target.tiling.tiles};
  plan.is_replicated = plan.is_local = true;
  plan.block_class = target.block_class;
  plan.copy_of = connection.source;
  for (uint32_t i = connection.variables.first; i < connection.variables.end(); ++i) {
    if (image.variables[i].side == RANVIER_SOURCES) program.buffers[i].group = copy;
  }
  const uint32_t spikes = program.connections[index].source_spikes =
      program.add_lanes(program.connection_name(index) + ":source_spikes", copy, {"element", 1});

  std::vector<Stage>& stages = program.entries[0].stages;
  for (Stage& stage : stages) {
    if (stage.connection != index || stage.kind != StageKind::learn) continue;
    if (image.passes[stage.index].hook != RANVIER_SOURCE_PASS) continue;
    stage.group = copy;
    for (Access& access : stage.accesses) access.buffer = program.buffer_of(stage, access.buffer);
  }
  const auto delivery = std::ranges::find_if(
      stages, [&](const Stage& stage) { return stage.connection == index && stage.takes_spikes; });
  stages.insert(delivery, {{.kind = StageKind::exchange,
                            .action = Action::clear_spike_copy,
                            .group = copy,
                            .accesses = {{spikes, Mode::write, Reach::own_lanes}}},
                           {.kind = StageKind::deliver,
                            .action = Action::copy_spikes,
                            .group = copy,
                            .source = connection.source,
                            .accesses = {{spikes, Mode::write, Reach::tile}},
                            .takes_spikes = true}});
}

}  // namespace

void replicate_source_state(Compilation& c) {
  Program& program = c.program;
  if (!program.target.has_threads() || !program.shard.is_whole() || has_many_stages(c)) return;
  for (uint32_t i = 0; i < program.connections.size(); ++i) {
    const core::Connection& connection = program.image.connections[i];
    if (c.traits_of(i).can_pass_over_list && !program.groups[connection.source].is_local &&
        is_small(program, connection) && is_self_contained(program, i))
      replicate(program, i);
  }
}

}  // namespace ranvier::kernels::passes

// publish_source_state: where sparse synapses read what another worker keeps for their sources, that worker
// publishes it in words that carry the step, as it does its spikes. Readers wait for a word and not for a
// grid barrier. The copy holds a few steps, and the exchange of each step keeps workers closer than that.
#include <algorithm>

#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

using std::uint32_t;

// Published words are never in a block's cache, so a reader must touch few of them.
bool reads_few(const Compilation& c, const Stage& stage, uint32_t buffer) {
  constexpr uint32_t most_flags = 16384;
  if (stage.connection == none || !c.traits_of(stage.connection).reads_few_sources) return false;
  if (stage.takes_spikes) return true;
  const core::Pass& pass = c.program.image.passes[stage.index];
  if (pass.source_flag == buffer) return c.program.image.variables[buffer].lanes <= most_flags;
  return pass.source_flag != none || pass.target_flag != none || pass.period > 8;
}

// For each of the buffers, the last stage that writes it; or nothing if one of them cannot be published.
std::map<uint32_t, std::size_t> find_last_writers(const Compilation& c, const std::set<uint32_t>& buffers) {
  constexpr std::uint64_t most_words = 16384;  // of a tile
  const Program& program = c.program;
  const std::vector<Stage>& stages = program.entries[0].stages;
  std::map<uint32_t, std::size_t> writers;
  std::set<uint32_t> read;
  bool is_possible = true;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].action == Action::send_spikes) continue;  // it only repeats the deliveries' reads
    const std::span alone(&stages[i], 1);
    for_each_stage(alone, [&](const Stage& stage) {
      const GridAccesses own(program, buffers, stage);
      for (const uint32_t index : own.writes) {
        const Buffer& buffer = program.buffers[index];
        is_possible = is_possible && !read.contains(index) && !buffer.is_shared_by_workers &&
                      !program.groups[buffer.group].tiling.is_transposed() &&
                      buffer.width() * program.groups[buffer.group].tiling.tile <= most_words;
        writers[index] = i;
      }
      for (const uint32_t index : own.reads) {
        is_possible = is_possible && reads_few(c, stage, index);
        read.insert(index);
      }
    });
  }
  return is_possible ? writers : std::map<uint32_t, std::size_t>{};
}

}  // namespace

void publish_source_state(Compilation& c) {
  Program& program = c.program;
  if (!program.target.has_threads() || !program.shard.is_whole()) return;
  std::vector<Stage>& stages = program.entries[0].stages;
  if (std::ranges::count(stages, Action::receive_spikes, &Stage::action) == 0) return;
  const std::map<uint32_t, std::size_t> writers = find_last_writers(c, find_grid_buffers(program));
  if (writers.empty()) return;

  std::multimap<std::size_t, Stage> publications;  // by the stage that they follow
  for (const auto& [buffer, writer] : writers) {
    const core::Variable& variable = program.image.variables[buffer];
    const uint32_t copy = program.add_array(
        program.buffers[buffer].name + ":published", 8,
        {{"step", device::published_steps}, {"element", variable.width}, {"source", variable.lanes}});
    program.buffers[copy].is_tagged = true;
    program.buffers[buffer].published = copy;
    publications.emplace(writer, Stage{.kind = StageKind::learn,
                                       .action = Action::publish_source_state,
                                       .group = program.buffers[buffer].group,
                                       .accesses = {{buffer, Mode::read, Reach::own_lanes}}});
  }
  for_all_stages(program, [&](Stage& stage) {
    const auto is_remote = [&](const Access& access) {
      return writers.contains(access.buffer) && scope_of(program, access) == Scope::grid;
    };
    // The next spikes of a worker tell the others that all its threads have read their words.
    if (std::erase_if(stage.accesses, is_remote) != 0 && stage.action != Action::send_spikes)
      stage.accesses.push_back({program.spike_queue, Mode::add, Reach::tile});
  });
  std::size_t place = 0;
  for (Stage& stage : std::exchange(stages, {})) {
    stages.push_back(std::move(stage));
    const auto [first, last] = publications.equal_range(place++);
    for (auto own = first; own != last; ++own) stages.push_back(std::move(own->second));
  }
  if (program.options.is_on("overlap")) overlap(c);  // the writers can now run while spikes travel
}

}  // namespace ranvier::kernels::passes

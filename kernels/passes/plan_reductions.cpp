// plan_reductions: spares a reduction over several tiles its grid barrier. For a sum, an extreme or an
// arg-max over a whole population, each tile publishes its partial result tagged with the step, and polls the
// others'. With threads, any reduction over a few whole tiles publishes its keys in the same way.
#include <algorithm>

#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

using Method = Reduction::Method;

Reduction choose_reduction(Program& program, std::uint32_t group, const core::Collective& collective) {
  constexpr std::uint32_t most_published_keys = 4096;  // a block holds them all in registers
  const Tiling& tiling = program.groups[group].tiling;
  const bool is_whole = std::cmp_equal(collective.block, tiling.size);
  Reduction reduction;
  if (is_whole && (collective.mask == none || collective.k == 1)) {
    reduction.method = Method::publish_partials;
  } else if (program.target.has_threads() && collective.block <= most_published_keys &&
             (is_whole || collective.block % tiling.tile == 0)) {
    reduction.method = Method::publish_keys;
  } else {
    return reduction;
  }
  const std::uint64_t words = reduction.method == Method::publish_keys ? tiling.tile : device::line_words;
  reduction.published =
      program.add_array(program.buffers[collective.key].name + ":published", 8,
                        {{"parity", 2}, {"tile", static_cast<std::uint64_t>(tiling.tiles)}, {"word", words}});
  program.buffers.back().is_tagged = true;
  return reduction;
}

// Returns the stage that publishes keys, which has no accesses if none are published.
Stage plan_stage(Program& program, Stage& combine) {
  Stage publish{.kind = StageKind::reduce,
                .action = Action::publish_keys,
                .group = combine.group,
                .index = combine.index};
  const core::Range all = program.image.phases[combine.index].collectives;
  for (std::uint32_t i = all.first; i < all.end(); ++i) {
    const core::Collective& collective = program.image.collectives[i];
    if (std::ranges::count(combine.accesses, Access{collective.key, Mode::read, Reach::all_lanes}) == 0)
      continue;
    const Method method =
        (program.reductions[i] = choose_reduction(program, combine.group, collective)).method;
    if (method == Method::read_keys) continue;
    for (Access& access : combine.accesses) {
      const bool is_input = access.buffer == collective.key || access.buffer == collective.mask;
      if (is_input || access.buffer == collective.result)
        access.reach = method == Method::publish_keys ? Reach::own_lanes : Reach::tile;
      if (is_input && method == Method::publish_keys) publish.accesses.push_back(access);
    }
  }
  return publish;
}

}  // namespace

void plan_reductions(Compilation& c) {
  for (EntryPoint& entry : c.program.entries) {
    for (Stage& stage : std::exchange(entry.stages, {})) {
      if (stage.action == Action::combine) {
        if (Stage publish = plan_stage(c.program, stage); !publish.accesses.empty())
          entry.stages.push_back(std::move(publish));
      }
      entry.stages.push_back(std::move(stage));
    }
  }
}

}  // namespace ranvier::kernels::passes

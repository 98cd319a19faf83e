// choose_layouts: orders each population's axes. Where a format is faster with the channels last, the
// population is transposed, unless something else needs its neurons in the network's order. Spike ids, probes
// and reads keep that order, so whatever receives the population's spikes is not affected.
#include <algorithm>

#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void choose_layouts(Compilation& c) {
  Program& program = c.program;
  const core::ImageView& image = program.image;
  using Layout = std::pair<int, int>;  // channels and slabs
  const auto wish_of = [&](std::uint32_t i) {
    return Layout(c.traits_of(i).wanted_channels, c.traits_of(i).wanted_slabs);
  };
  std::vector<Layout> wanted(image.groups.size(), {1, 1});
  for (std::uint32_t i = 0; i < image.connections.size(); ++i) {
    Layout& layout = wanted[image.connections[i].target];
    if (layout.first == 1) layout = wish_of(i);
  }

  std::vector<std::string> obstacles(image.groups.size());
  for (std::uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    const Traits traits = c.traits_of(i);
    if (!traits.takes_transposed_target && wish_of(i) != wanted[connection.target])
      obstacles[connection.target] = "the format of " + program.connection_name(i) + " needs them first";
    const bool has_source_state = std::ranges::count(core::slice(image.variables, connection.variables),
                                                     RANVIER_SOURCES, &core::Variable::side) != 0 ||
                                  std::ranges::count(core::slice(image.passes, connection.passes),
                                                     RANVIER_SOURCE_PASS, &core::Pass::hook) != 0;
    if (has_source_state || connection.has_slots())
      obstacles[connection.source] = program.connection_name(i) + " keeps state for each of its neurons";
  }

  for (std::uint32_t i = 0; i < image.groups.size(); ++i) {
    if (wanted[i].first == 1) continue;
    if (image.groups[i].phases.count != 1 ||
        image.phases[image.groups[i].phases.first].collectives.count != 0)
      obstacles[i] = "it has collectives";
    if (!program.shard.is_whole() && program.shard.ranges[i].whole != image.groups[i].size)
      obstacles[i] = "this rank has only a part of it";
    GroupPlan& group = program.groups[i];
    if (obstacles[i].empty()) std::tie(group.tiling.channels, group.tiling.slabs) = wanted[i];
    group.layout_reason = obstacles[i].empty() ? "channels last, so that a spike adds to neighbouring lanes"
                                               : "channels first, which is slower, because " + obstacles[i];
  }
}

}  // namespace ranvier::kernels::passes

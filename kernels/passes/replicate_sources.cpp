// replicate_sources: lets workers compute a source's spikes themselves where that costs less than sending
// them. A small source that nothing feeds is copied to every worker. A large one is copied block by block, if
// its only connection is block-diagonal; `tile` undoes that if the blocks do not suit the target's tiles.
#include <ranvier/abi/capabilities.h>

#include <algorithm>

#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void replicate_sources(Compilation& c) {
  Program& program = c.program;
  const core::ImageView& image = program.image;
  std::vector<bool> is_source(image.groups.size()), must_travel(image.groups.size());
  std::vector<int> connection_ends(image.groups.size());
  for (std::uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    must_travel[connection.target] = true;
    ++connection_ends[connection.target];
    if (connection.source != none) ++connection_ends[connection.source];
    // All workers fold into one copy of a per-source sum. A kernel that learns needs the grid barrier that
    // stands before an exchange.
    if (image.reduces_into(connection, RANVIER_SOURCES) ||
        (image.features(connection) & RANVIER_KERNEL_LEARNING) != 0)
      must_travel[connection.source] = true;
    if (c.storage_of(i) == nullptr) continue;
    is_source[connection.source] = true;
    if (c.traits_of(i).serves_all_sources || c.traits_of(i).reads_all_sources ||
        program.shard.is(connection.source, RANVIER_DELAYED_GHOST))
      must_travel[connection.source] = true;
  }

  std::uint64_t room = program.target.workers > 1 ? 6144 : 0;  // lanes that every worker may repeat
  for (std::uint32_t i = 0; i < image.groups.size(); ++i) {
    const std::uint64_t lanes = round_up(image.groups[i].size, 256);
    if (!is_source[i] || must_travel[i] || lanes > room) continue;
    program.groups[i].is_replicated = true;
    room -= lanes;
  }

  for (std::uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    if (c.traits_of(i).diagonal_blocks == 1 || connection_ends[connection.source] != 1) continue;
    GroupPlan& source = program.groups[connection.source];
    const bool shares_entry =
        !program.shard.has(RANVIER_GHOST) && !program.shard.is(connection.target, RANVIER_SPLIT_RANGE);
    const bool has_collectives =
        std::ranges::any_of(core::slice(image.phases, image.groups[connection.source].phases),
                            [](const core::Phase& phase) { return phase.collectives.count != 0; });
    if (source.is_replicated || must_travel[connection.source] || !shares_entry || has_collectives) continue;
    source.is_replicated = true;
    source.follows = connection.target;
  }
}

}  // namespace ranvier::kernels::passes

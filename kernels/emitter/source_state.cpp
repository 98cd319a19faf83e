#include "emitter/source_state.hpp"

#include <fmt/format.h>

namespace ranvier::kernels {

std::string emit_spike_clearing(FunctionWriter& out, const Stage& stage) {
  return out.each_lane("source", out.tile_start(stage.accesses[0].buffer) + "[i] = 0;\n");
}

std::string emit_spike_copy(FunctionWriter& out, const Stage& stage) {
  const std::string copy = out.tile_start(stage.accesses[0].buffer);
  return fmt::format("copy_spikes(spikes, {}, tiling.size, {});\n",
                     out.integer("first_id", out.program().groups[stage.source].tiling.first_id), copy);
}

std::string emit_state_publication(FunctionWriter& out, const Stage& stage) {
  const std::uint32_t buffer = stage.accesses[0].buffer;
  const std::string copy = out.group_start(buffer), own = out.tile_start(buffer), stride = out.stride(buffer);
  return out.each_lane("source", fmt::format("if (i < tile.count) {}.publish<{}>(source, {} + i, {});\n",
                                             copy, out.program().buffers[buffer].width(), own, stride));
}

}  // namespace ranvier::kernels

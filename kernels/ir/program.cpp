#include "ir/program.hpp"

namespace ranvier::kernels {

using std::uint32_t;

uint32_t Program::add_array(std::string name, uint32_t bytes, std::vector<Axis> axes, bool is_signed) {
  buffers.push_back({std::move(name), bytes, is_signed, std::move(axes)});
  return static_cast<uint32_t>(buffers.size() - 1);
}

uint32_t Program::add_lanes(std::string name, uint32_t group, Axis elements) {
  const auto size = static_cast<std::uint64_t>(groups[group].tiling.size);
  const uint32_t buffer = add_array(std::move(name), 4, {elements, {"tile", 1}, {"neuron", size}}, true);
  buffers[buffer].group = group;
  return buffer;
}

std::string Program::group_name(uint32_t group) const {
  if (group >= image.groups.size()) return group_name(groups[group].copy_of) + ":copy";
  return std::string(image.name(image.groups[group].name));
}

std::string Program::connection_name(uint32_t connection) const {
  return std::string(image.name(image.connections[connection].name));
}

bool Program::is_accumulator(uint32_t buffer) const {
  return buffer < image.variables.size() && image.variables[buffer].role == RANVIER_ACCUMULATOR;
}

uint32_t Program::buffer_of(const Stage& stage, uint32_t variable) const {
  const uint32_t original = groups[stage.group].copy_of;
  const bool is_copied = original != none && variable == image.groups[original].spikes();
  return is_copied ? connections[stage.connection].source_spikes : variable;
}

bool Program::runs_once_in_each_step(const Stage& stage) const {
  return stage.action == Action::run_phase ||
         (stage.action == Action::pass_over_neurons && !stage.is_conditional() &&
          image.passes[stage.index].repeat == 1);
}

uint32_t Program::class_of(const Stage& stage) const {
  return stage.group == none ? stage.block_class : groups[stage.group].block_class;
}

device::BufferLayout Program::layout_of(uint32_t buffer) const {
  const Buffer& own = buffers[buffer];
  const int size = own.axes.size() > 1 ? static_cast<int>(own.axes[1].size) : 1;
  return {own.has_lanes() ? groups[own.group].tiling : Tiling{.size = size, .tile = size, .tiles = 1},
          static_cast<int>(own.width()),
          own.space == Space::shared ? own.local : -1,
          own.offset / 4,
          own.element_stride(),
          own.has_lanes() ? own.tile_stride() : 1};
}

}  // namespace ranvier::kernels

// fuse_products: a layer's update multiplies the last step's spikes itself, takes the sums from its
// registers, and writes its own spikes straight into the next layers' planes. Only the neurons' state then
// goes through memory. The DA gets the sums only between two launches.
#include <algorithm>

#include "ir/microcode.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

bool is_fusable(const Program& program, const Stage& update) {
  const core::ImageView& image = program.image;
  // A thread's lanes change from one product to the next, so it could not keep their Philox blocks.
  return update.action == Action::run_phase && image.groups[update.group].phases.count == 1 &&
         image.phases[update.index].collectives.count == 0 &&
         std::ranges::count(core::slice(image.code, update.code), RANVIER_OP_RANDOM,
                            &core::Instruction::op) == 0;
}

}  // namespace

void fuse_products(Compilation& c) {
  Program& program = c.program;
  const core::ImageView& image = program.image;
  std::vector<Stage>& stages = program.entries.back().stages;
  std::vector<std::uint32_t> products(image.groups.size(), none);  // by target
  std::vector<int> adders(image.variables.size());
  for (std::uint32_t i = 0; i < image.connections.size(); ++i) {
    ++adders[image.connections[i].accumulator];
    if (c.storage_of(i) != nullptr && c.storage_of(i)->can_multiply_in_update())
      products[image.connections[i].target] = i;
  }

  std::vector<Stage*> fused(image.groups.size());
  for (Stage& stage : stages) {
    if (stage.kind != StageKind::update || products[stage.group] == none || !is_fusable(program, stage))
      continue;
    fused[stage.group] = &stage;
    stage.product = products[stage.group];
    for (Access& access : stage.accesses) access.reach = std::max(access.reach, Reach::tile);
    program.connections[stage.product].is_in_update = true;
    const std::uint32_t sums = image.connections[stage.product].accumulator;
    program.buffers[sums].is_seldom_used = adders[sums] == 1;
  }

  const auto is_taken_over = [&](const Stage& stage) {
    return stage.action == Action::format_specific && stage.kind == StageKind::exchange &&
           stage.group != none && fused[stage.group] != nullptr &&
           c.storage_of(stage.connection)->can_publish_in_update();
  };
  for (const Stage& stage : stages) {
    if (is_taken_over(stage)) fused[stage.group]->publications.push_back(stage.connection);
  }
  std::erase_if(stages, is_taken_over);
}

}  // namespace ranvier::kernels::passes

// cache_draws: one Philox block has a lane's draws for four steps. Keeping it in a buffer spares three
// blocks in four. On a GPU that is worth only shared memory, and `allocate` prefers registers.
#include "emitter/guards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void cache_draws(Compilation& c) {
  constexpr std::size_t most_draws = 8;  // of a stage
  Program& program = c.program;
  for_all_stages(program, [&](Stage& stage) {
    if (!program.runs_once_in_each_step(stage)) return;
    const Code code = core::slice(program.image.code, stage.code);
    if (std::ranges::count(code, RANVIER_OP_RANDOM, &core::Instruction::op) == 0) return;
    // A draw that is made only when a lane needs it is cheaper as it is.
    const std::vector<std::uint32_t> guards = find_guards(code, std::vector<bool>(code.size()));
    for (std::uint32_t i = 0; i < code.size() && stage.draw_buffers.size() < most_draws; ++i) {
      if (code[i].op != RANVIER_OP_RANDOM || guards[i] != none) continue;
      const std::string name = program.group_name(stage.group) + ":draws";
      if (program.target.has_threads()) {
        const auto tile = static_cast<std::uint64_t>(program.groups[stage.group].tiling.tile);
        stage.draw_buffers[i] = program.add_array(name, 4, {{"step", 3}, {"neuron", tile}}, true);
        program.buffers.back().cache_of = stage.group;
      } else {
        stage.draw_buffers[i] = program.add_lanes(name, stage.group, {"step", 4});
      }
      stage.accesses.push_back({stage.draw_buffers[i], Mode::write, Reach::own_lanes});
    }
  });
}

}  // namespace ranvier::kernels::passes

// cache_draws: one Philox block has a lane's draws for four steps. A target without registers that outlast a
// step keeps the block in a buffer, so that it computes a quarter as many.
#include "emitter/guards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void cache_draws(Compilation& c) {
  constexpr std::size_t most_draws = 8;  // of a stage
  Program& program = c.program;
  if (program.target.has_threads()) return;
  for_all_stages(program, [&](Stage& stage) {
    if (!program.runs_once_in_each_step(stage)) return;
    const Code code = core::slice(program.image.code, stage.code);
    if (std::ranges::count(code, RANVIER_OP_RANDOM, &core::Instruction::op) == 0) return;
    // A draw that is made only when a lane needs it is cheaper as it is.
    const std::vector<std::uint32_t> guards = find_guards(code, std::vector<bool>(code.size()));
    for (std::uint32_t i = 0; i < code.size() && stage.draw_buffers.size() < most_draws; ++i) {
      if (code[i].op != RANVIER_OP_RANDOM || guards[i] != none) continue;
      stage.draw_buffers[i] =
          program.add_lanes(program.group_name(stage.group) + ":draws", stage.group, {"step", 4});
      stage.accesses.push_back({stage.draw_buffers[i], Mode::write, Reach::own_lanes});
    }
  });
}

}  // namespace ranvier::kernels::passes

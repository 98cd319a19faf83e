// time_stages: if the options ask for it, gives each stage a counter of clock ticks on each worker.
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void time_stages(Compilation& c) {
  Program& program = c.program;
  if (!program.options.times_stages) return;
  std::uint32_t timers = 0;
  for (EntryPoint& entry : program.entries) {
    // Reading the clock takes a worker barrier, so the wait at one counts as part of the stage before it.
    for_each_stage(entry.stages, [&](Stage& stage) {
      if (stage.action != Action::sync_worker) stage.timer = timers++;
    });
  }
  program.stage_ticks = program.add_array(
      "stage_ticks", 8, {{"worker", program.workers}, {"stage", round_up(timers + 1, device::line_words)}});
}

}  // namespace ranvier::kernels::passes

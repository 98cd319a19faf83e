// tabulate_stages: a step of many stages becomes a loop over a table of calls, so that its code does not grow
// with the network. Each warp of a GPU has its own calls, so a block's small populations update side by side.
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void tabulate_stages(Compilation& c) {
  Program& program = c.program;
  // A timer stops the whole worker after each stage.
  program.tabulates_stages = !program.inlines_stages && !program.options.times_stages &&
                             (program.target.has_threads() || has_many_stages(c));
}

}  // namespace ranvier::kernels::passes

// plain_steps: between two meetings, a GPU's threads often only update their own lanes. Those steps get a
// loop of their own, which tests nothing: no probe is due, and the last meeting found the state far from
// overflow.
#include <algorithm>

#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void plain_steps(Compilation& c) {
  Program& program = c.program;
  const auto is_plain = [&](const Stage& stage) {
    if (stage.awaits_meeting) return true;
    if (!stage.is_lanewise()) return false;
    const std::optional<SafeRegion>& region = program.groups[stage.group].safe_region;
    return !region || !region->needs_small_sums || region->allows_for_passes;
  };
  program.has_plain_steps = program.target.has_threads() && program.exchange_period > 1 &&
                            !program.options.times_stages &&
                            std::ranges::all_of(program.entries[0].stages, is_plain);
  if (!program.has_plain_steps) return;
  // A group that is not safe from one meeting to the next makes its checks in every step, which costs less
  // than tests.
  program.check_period = 0;
  for (std::uint32_t i = 0; i < program.groups.size(); ++i) {
    const std::optional<SafeRegion> region = std::exchange(program.groups[i].safe_region, std::nullopt);
    if (region && std::cmp_greater(region->steps, program.exchange_period))
      set_safe_region(program, i, *region);
  }
}

}  // namespace ranvier::kernels::passes

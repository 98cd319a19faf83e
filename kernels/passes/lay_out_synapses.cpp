// lay_out_synapses: each storage adds its buffers, and replaces its connections' stages with its own.
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void lay_out_synapses(Compilation& c) {
  const std::size_t earlier_refusals = c.refusals.size();
  for (const auto& storage : c.storages) {
    for (auto& [connection, reason] : storage->lay_out())
      c.refusals[{connection, c.program.connections[connection].format}] = std::move(reason);
  }
  if (c.refusals.size() != earlier_refusals) return;
  for (EntryPoint& entry : c.program.entries) {
    for (Stage& stage : std::exchange(entry.stages, {})) {
      if (stage.action != Action::deliver_spikes && stage.action != Action::pass_over_synapses) {
        entry.stages.push_back(std::move(stage));
        continue;
      }
      for (Stage& own : c.storage_of(stage.connection)->expand(stage, entry.number))
        entry.stages.push_back(std::move(own));
    }
  }
}

}  // namespace ranvier::kernels::passes

// space_exchanges: if no spike that travels has a delay below d steps, workers exchange their spikes only
// once in d + 1 steps, and at the end of a launch. Those steps are their *meetings*.
#include <algorithm>

#include "ir/hazards.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void space_exchanges(Compilation& c) {
  Program& program = c.program;
  const core::ImageView& image = program.image;
  // Anything else that crosses workers counts on an exchange in every step.
  if (program.workers == 1 || !program.shard.is_whole() || !image.collectives.empty() ||
      !find_grid_buffers(program).empty())
    return;
  std::uint64_t neurons = 1;
  for (const core::Group& group : image.groups) neurons += group.size;
  // Each step of the period needs room in the queues or the ring, and a large network's step hides the wait.
  constexpr std::uint64_t most_waiting_lanes = 1 << 22;
  static_assert(most_waiting_lanes < 1 << device::spike_id_bits);
  std::uint64_t period = std::clamp<std::uint64_t>(most_waiting_lanes / neurons, 1, 16);
  bool has_exchange = false;
  for (std::uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    if (c.storage_of(i) == nullptr || program.groups[connection.source].is_local) continue;
    if (!c.traits_of(i).can_deliver_late) return;
    period = std::min<std::uint64_t>(period, image.delays(connection).min + 1);
    has_exchange = true;
  }
  if (has_exchange) program.exchange_period = static_cast<std::uint32_t>(period);
}

}  // namespace ranvier::kernels::passes

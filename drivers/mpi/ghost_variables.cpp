#include "mpi/ghost_variables.hpp"

#include <cstring>

namespace ranvier::mpi {

GhostVariables::GhostVariables(const core::ImageView& tables, const Partition& partition,
                               const ShardImage& shard, const Emulator& emulator, uint32_t rank)
    : tables_(tables), partition_(partition), shard_(shard), emulator_(emulator), rank_(rank) {
  for (const std::vector<uint32_t>& of_group : partition.ghost_variables)
    travelling_.insert(travelling_.end(), of_group.begin(), of_group.end());
}

bool GhostVariables::reads_state() const {
  return std::ranges::any_of(
      travelling_, [&](uint32_t variable) { return partition_.reported_lanes(variable, rank_).count != 0; });
}

// A rank's words are its lanes of each variable in turn, as [width][lanes].
void GhostVariables::publish(Exchange& exchange, bool is_first_step) {
  if (!is_first_step) {
    std::erase_if(travelling_, [&](uint32_t variable) {
      const uint32_t role = tables_.variables[variable].role;
      return role == RANVIER_PARAMETER || role == RANVIER_TABLE;
    });
  }
  if (travelling_.empty()) return;
  std::vector<int32_t> values;
  for (const uint32_t variable : travelling_) {
    if (partition_.reported_lanes(variable, rank_).count == 0) continue;
    const std::vector<int32_t> own = read_variable(emulator_, shard_, shard_.variables[variable]);
    values.insert(values.end(), own.begin(), own.end());
  }
  std::vector<uint64_t> words((values.size() + 1) / 2);
  if (!values.empty()) std::memcpy(words.data(), values.data(), 4 * values.size());
  exchange.publish(words);
}

void GhostVariables::collect(Exchange& exchange) const {
  if (travelling_.empty()) return;
  const auto published = exchange.collect();
  std::vector<std::size_t> taken(published.size());  // bytes, by rank
  for (const uint32_t variable : travelling_) {
    const core::Variable& record = tables_.variables[variable];
    const uint32_t copy = shard_.ghost_variables[variable];
    std::vector<int32_t> values(copy != core::none ? record.words() : 0);
    for (uint32_t rank = 0; rank < published.size(); ++rank) {
      const core::Range lanes = partition_.reported_lanes(variable, rank);
      const std::size_t row_bytes = std::size_t{4} * lanes.count;
      for (std::size_t element = 0; element < record.width && row_bytes != 0;
           ++element, taken[rank] += row_bytes) {
        if (copy != core::none)
          std::memcpy(&values[element * record.lanes + lanes.first],
                      &std::as_bytes(published[rank])[taken[rank]], row_bytes);
      }
    }
    if (copy != core::none) emulator_.call(&ranvier_driver::write_variable, copy, values.data());
  }
}

}  // namespace ranvier::mpi

#include "plot/map_text.hpp"

#include "core/budget.hpp"
#include "support/text.hpp"

namespace ranvier::plot {
namespace {

std::string cores_text(const CoreMap& core_map) {
  TableRows rows{{"chip.core", "holds"}, {"limit", ""}};
  for (const core::Resource& resource : core::resources) {
    rows[0].emplace_back(resource.key);
    rows[1].push_back(std::to_string(core_map.board.core.at(resource.key)));
  }
  for (const CoreMap::Core& core : core_map.cores) {
    auto& row = rows.emplace_back();
    row.push_back(fmt::format("{}.{}", core.chip, core.slot));
    row.push_back(fmt::format("{} {}..{}", core.population, core.first_neuron,
                              core.first_neuron + core.use.at("neurons") - 1));
    for (const core::Resource& resource : core::resources) {
      const std::uint64_t used = core.use.at(resource.key);
      const std::uint64_t percent = used == 0 ? 0 : used * 100 / core_map.board.core.at(resource.key);
      row.push_back(percent == 0 ? std::to_string(used) : fmt::format("{} ({}%)", used, percent));
    }
  }
  return table_text(rows);
}

}  // namespace

std::string map_summary(const CoreMap& core_map) {
  const BoardProfile& board = core_map.board;
  return fmt::format("Map {:016x}: {} of {} cores on the board {}", core_map.hash, core_map.cores.size(),
                     std::uint64_t{board.chips} * board.cores_per_chip, board.name);
}

std::string map_tables(const CoreMap& core_map) {
  if (core_map.feeds.empty()) return cores_text(core_map);
  TableRows rows{{"connection", "type", "from", "feeds DA", "synapses", "bits", "synmem_words"}};
  for (const CoreMap::Feed& feed : core_map.feeds) {
    rows.push_back({feed.connection, feed.type, feed.from, feed.population + "." + feed.accumulator,
                    std::to_string(feed.synapses), std::to_string(feed.synapse_bits),
                    std::to_string(feed.synmem_words)});
  }
  return cores_text(core_map) + '\n' + table_text(rows);
}

}  // namespace ranvier::plot

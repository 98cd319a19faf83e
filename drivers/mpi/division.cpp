#include "mpi/division.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace ranvier::mpi {
namespace {

using core::none;
using core::slice;

constexpr uint64_t instruction_load = 64;

template <class Visit>
void for_each_collective(const core::ImageView& tables, uint32_t group, Visit visit) {
  for (const core::Phase& phase : slice(tables.phases, tables.groups[group].phases))
    std::ranges::for_each(slice(tables.collectives, phase.collectives), visit);
}

bool reads_only_settings(const core::ImageView& tables, core::Range code) {
  return std::ranges::all_of(slice(tables.code, code), [&](const core::Instruction& instruction) {
    if (!core::loads_variable(instruction.op)) return true;
    const core::Variable& variable = tables.variables[instruction.imm];
    return (variable.role == RANVIER_PARAMETER || variable.role == RANVIER_TABLE) &&
           variable.side != RANVIER_SOURCES;
  });
}

// Whether a spike does the same if it is delivered some steps after it was emitted.
bool can_wait(const core::ImageView& tables, const core::Connection& connection) {
  return std::ranges::all_of(slice(tables.passes, connection.passes),
                             [](const core::Pass& pass) { return pass.hook == RANVIER_TARGET_PASS; }) &&
         reads_only_settings(tables, connection.weight) && reads_only_settings(tables, connection.finish);
}

}  // namespace

// One source in 64 is taken to fire, and one flag in 32 to be set.
uint64_t synapse_load(const core::ImageView& tables, const core::Connection& connection) {
  uint64_t load = 1;
  for (const core::Pass& pass : slice(tables.passes, connection.passes)) {
    if (pass.hook == RANVIER_SYNAPSE_PASS) load += uint64_t{2} * pass.code.count * pass.repeat / pass.period;
  }
  return load;
}

Loads regular_loads(const core::ImageView& tables) {
  std::vector<uint64_t> each(tables.groups.size(), 4 * instruction_load);
  for (const core::Connection& connection : tables.connections) {
    uint64_t& load = each[connection.target];
    for (const core::Pass& pass : slice(tables.passes, connection.passes)) {
      if (pass.hook == RANVIER_TARGET_PASS)
        load += instruction_load * pass.code.count * pass.repeat / pass.period;
    }
    if (connection.addressing == RANVIER_DENSE_ROWS)
      load += tables.groups[connection.source].size * synapse_load(tables, connection);
    if (connection.addressing == RANVIER_SHARED_KERNEL)
      load += tables.reachable_synapses(connection) / tables.groups[connection.target].size;
  }
  Loads loads;
  for (const core::Group& group : tables.groups) {
    uint64_t load = each[loads.size()];
    for (const core::Phase& phase : slice(tables.phases, group.phases))
      load += instruction_load * phase.code.count;
    loads.emplace_back(group.is_input() ? 0 : group.size, load);
  }
  return loads;
}

// Small populations go whole to the rank with the least work. Each large one is then spread over all ranks,
// in proportion to the room that they have left.
Division::Division(const core::ImageView& tables, const Loads& loads, uint32_t ranks)
    : is_cut(loads.size()),
      tables_(tables),
      ranks_(ranks),
      starts_(loads.size()),
      homes_(tables.variables.size()) {
  std::vector<std::pair<double, uint32_t>> heaviest_first;
  double total = 0;
  for (uint32_t group = 0; group < loads.size(); ++group) {
    total +=
        heaviest_first.emplace_back(std::accumulate(loads[group].begin(), loads[group].end(), 0.0), group)
            .first;
  }
  std::ranges::sort(heaviest_first, std::greater{});
  std::vector<double> rooms(ranks, total / ranks);
  std::vector<uint32_t> large;
  for (const auto& [load, group] : heaviest_first) {
    if (load * 8 * ranks >= total && loads[group].size() > 1) {
      large.push_back(group);
      continue;
    }
    const auto home = loads[group].empty() ? rooms.begin() : std::ranges::max_element(rooms);
    *home -= load;
    starts_[group].resize(home - rooms.begin() + 1);
    starts_[group].resize(ranks + 1, tables.groups[group].size);
  }
  for (double& room : rooms) room = std::max(room, 0.0);
  for (const uint32_t group : large) split(group, loads[group], rooms);

  const auto house = [&](core::Range variables, uint32_t group) {
    std::ranges::fill(slice(std::span(homes_), variables), group);
  };
  for (uint32_t group = 0; group < loads.size(); ++group) house(tables.groups[group].variables, group);
  for (const core::Connection& connection : tables.connections)
    house(connection.variables, connection.target);
  choose_mirrors();
}

void Division::split(uint32_t group, const std::vector<uint64_t>& loads, const std::vector<double>& rooms) {
  // Blocks of collectives stay whole if each rank gets enough of them to even out.
  uint32_t unit = 1;
  for_each_collective(tables_, group,
                      [&](const core::Collective& each) { unit = std::lcm(unit, each.block); });
  if (loads.size() / unit < uint64_t{8} * ranks_) unit = 1;

  const double scale =
      std::accumulate(loads.begin(), loads.end(), 0.0) / std::accumulate(rooms.begin(), rooms.end(), 0.0);
  std::vector<uint32_t>& starts = starts_[group];
  uint32_t next = 0;
  double left = 0;
  for (const double room : rooms) {
    const uint32_t start = starts.emplace_back((next + unit / 2) / unit * unit);
    for_each_collective(tables_, group, [&](const core::Collective& each) {
      if (start % each.block != 0) is_cut[group] = true;
    });
    for (left += room * scale; next < loads.size() && 2 * left >= static_cast<double>(loads[next]); ++next)
      left -= static_cast<double>(loads[next]);
  }
  starts.push_back(tables_.groups[group].size);
}

void Division::choose_mirrors() {
  const auto has_fired_source = [&](const core::Connection& connection) {
    return connection.source != none && !tables_.groups[connection.source].is_input();
  };
  const auto crosses = [&](const core::Connection& connection) {
    if (!has_fired_source(connection)) return false;
    const uint32_t rank = owner(connection.source, 0);
    return std::ranges::any_of(std::array{connection.source, connection.target}, [&](uint32_t group) {
      return neurons(group, rank).count != tables_.groups[group].size;
    });
  };
  // An engine that stops in mid-step for spikes keeps none of its own on their way.
  const bool stops = std::ranges::any_of(tables_.connections, [&](const core::Connection& connection) {
    return crosses(connection) && !can_wait(tables_, connection);
  });
  mirrors.assign(tables_.groups.size(), none);
  for (const core::Connection& connection : tables_.connections) {
    is_mirrored.push_back(stops ? has_fired_source(connection) : crosses(connection));
    if (!is_mirrored.back()) continue;
    uint32_t& kind = mirrors[connection.source];
    kind = std::min<uint32_t>(kind, can_wait(tables_, connection) ? RANVIER_DELAYED_GHOST : RANVIER_GHOST);
    const bool has_synapses = connection.addressing != RANVIER_NO_SYNAPSES;
    lag = std::min(lag, stops ? 0 : has_synapses ? tables_.delays(connection).min : core::max_delay);
  }
}

uint32_t Division::owner(uint32_t group, uint32_t neuron) const {
  return std::ranges::upper_bound(starts_[group], neuron) - starts_[group].begin() - 1;
}

core::Range Division::held_lanes(uint32_t variable, uint32_t rank) const {
  const core::Variable& record = tables_.variables[variable];
  const core::Range own = neurons(homes_[variable], rank);
  return record.side == RANVIER_TARGETS || own.count == 0 ? own : core::Range{0, record.lanes};
}

core::Range Division::reported_lanes(uint32_t variable, uint32_t rank) const {
  const bool is_copy =
      tables_.variables[variable].side != RANVIER_TARGETS && owner(homes_[variable], 0) != rank;
  return is_copy ? core::Range{} : held_lanes(variable, rank);
}

uint32_t Division::population_firing(uint32_t variable) const {
  const core::Group& group = tables_.groups[homes_[variable]];
  return group.spikes() == variable && !group.is_input() ? homes_[variable] : none;
}

uint32_t Division::index_bits(const core::Connection& connection) const {
  if (connection.addressing != RANVIER_INDEXED_ROWS) return 0;
  uint32_t most = 2;
  for (uint32_t rank = 0; rank < ranks_; ++rank)
    most = std::max(most, neurons(connection.target, rank).count);
  return std::bit_width(most - 1);
}

}  // namespace ranvier::mpi

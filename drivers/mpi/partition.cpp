#include "mpi/partition.hpp"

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

// Whether a spike has the same effect if it is delivered some steps after its emission. Learning rules,
// slots, and weights that read changing state need it at once.
bool tolerates_late_delivery(const core::ImageView& tables, const core::Connection& connection) {
  const auto ignores_sources = [&](const core::Pass& pass) {
    return pass.hook == RANVIER_TARGET_PASS &&
           std::ranges::count(slice(tables.code, pass.code), RANVIER_OP_LOAD_AT, &core::Instruction::op) == 0;
  };
  return !connection.has_slots() &&
         std::ranges::all_of(slice(tables.passes, connection.passes), ignores_sources) &&
         reads_only_settings(tables, connection.weight) && reads_only_settings(tables, connection.finish);
}

// By group: whether it must lie on one rank, since a sum for each source or tap runs over all its neurons.
std::vector<bool> find_indivisible(const core::ImageView& tables) {
  std::vector<bool> found(tables.groups.size());
  for (const core::Connection& connection : tables.connections) {
    if (tables.reduces_into(connection, RANVIER_SOURCES) || tables.reduces_into(connection, RANVIER_TAPS))
      found[connection.target] = true;
  }
  return found;
}

}  // namespace

// Assumes that one source in 64 fires in a step, and that one flag in 32 is set. Every slot is looked at.
uint64_t synapse_load(const core::ImageView& tables, const core::Connection& connection) {
  uint64_t load = connection.has_slots() ? instruction_load : 1;
  for (const core::Pass& pass : slice(tables.passes, connection.passes)) {
    const uint64_t each = pass.source_flag != none || pass.target_flag != none ? 2 : instruction_load;
    if (pass.hook == RANVIER_SYNAPSE_PASS) load += each * pass.code.count * pass.repeat / pass.period;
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
    if (connection.addressing == RANVIER_DENSE_ROWS || connection.has_slots())
      load += tables.row_count(connection) * synapse_load(tables, connection);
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

// Small and indivisible populations go whole to the rank with the least work. Each large one is then spread
// over all ranks, in proportion to their spare capacity.
Partition::Partition(const core::ImageView& tables, const Loads& loads, uint32_t ranks)
    : is_split(loads.size()),
      tables_(tables),
      ranks_(ranks),
      starts_(loads.size()),
      owners_(tables.variables.size()) {
  std::vector<std::pair<double, uint32_t>> heaviest_first;
  double total = 0;
  for (uint32_t group = 0; group < loads.size(); ++group) {
    total +=
        heaviest_first.emplace_back(std::accumulate(loads[group].begin(), loads[group].end(), 0.0), group)
            .first;
  }
  std::ranges::sort(heaviest_first, std::greater{});
  std::vector<double> capacities(ranks, total / ranks);
  const std::vector<bool> is_indivisible = find_indivisible(tables);
  std::vector<uint32_t> large;
  for (const auto& [load, group] : heaviest_first) {
    if (load * 8 * ranks >= total && loads[group].size() > 1 && !is_indivisible[group]) {
      large.push_back(group);
      continue;
    }
    const auto emptiest = loads[group].empty() ? capacities.begin() : std::ranges::max_element(capacities);
    *emptiest -= load;
    starts_[group].resize(emptiest - capacities.begin() + 1);
    starts_[group].resize(ranks + 1, tables.groups[group].size);
  }
  for (double& capacity : capacities) capacity = std::max(capacity, 0.0);
  for (const uint32_t group : large) split(group, loads[group], capacities);

  const auto assign = [&](core::Range variables, uint32_t group) {
    std::ranges::fill(slice(std::span(owners_), variables), group);
  };
  for (uint32_t group = 0; group < loads.size(); ++group) assign(tables.groups[group].variables, group);
  for (const core::Connection& connection : tables.connections)
    assign(connection.variables, connection.target);
  choose_ghosts();
  find_ghost_variables();
}

void Partition::split(uint32_t group, const std::vector<uint64_t>& loads,
                      const std::vector<double>& capacities) {
  // Cut only between collectives' blocks, which saves an exchange, if there are enough blocks to balance the
  // load.
  uint32_t unit = 1;
  for_each_collective(tables_, group,
                      [&](const core::Collective& each) { unit = std::lcm(unit, each.block); });
  if (loads.size() / unit < uint64_t{8} * ranks_) unit = 1;

  const double scale = std::accumulate(loads.begin(), loads.end(), 0.0) /
                       std::accumulate(capacities.begin(), capacities.end(), 0.0);
  std::vector<uint32_t>& starts = starts_[group];
  uint32_t next = 0;
  double left = 0;
  for (const double capacity : capacities) {
    const uint32_t start = starts.emplace_back((next + unit / 2) / unit * unit);
    for_each_collective(tables_, group, [&](const core::Collective& each) {
      if (start % each.block != 0) is_split[group] = true;
    });
    for (left += capacity * scale; next < loads.size() && 2 * left >= static_cast<double>(loads[next]);
         ++next)
      left -= static_cast<double>(loads[next]);
  }
  starts.push_back(tables_.groups[group].size);
}

void Partition::choose_ghosts() {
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
  // If the step must pause for an exchange, the engine cannot keep local spikes queued across the pause.
  // Every connection from a population then reads a ghost, even within one rank.
  const bool stops = std::ranges::any_of(tables_.connections, [&](const core::Connection& connection) {
    return crosses(connection) && !tolerates_late_delivery(tables_, connection);
  });
  ghosts.assign(tables_.groups.size(), none);
  for (const core::Connection& connection : tables_.connections) {
    reads_ghost.push_back(stops ? has_fired_source(connection) : crosses(connection));
    if (!reads_ghost.back()) continue;
    uint32_t& kind = ghosts[connection.source];
    kind = std::min<uint32_t>(
        kind, tolerates_late_delivery(tables_, connection) ? RANVIER_DELAYED_GHOST : RANVIER_GHOST);
    const bool has_synapses = connection.addressing != RANVIER_NO_SYNAPSES;
    min_delay = std::min(min_delay, stops          ? 0
                                    : has_synapses ? tables_.delays(connection).min
                                                   : core::max_delay);
  }
}

void Partition::find_ghost_variables() {
  ghost_variables.resize(tables_.groups.size());
  for (uint32_t i = 0; i < tables_.connections.size(); ++i) {
    const core::Connection& connection = tables_.connections[i];
    if (!reads_ghost[i]) continue;
    const core::Group& source = tables_.groups[connection.source];
    for (const core::Pass& pass : slice(tables_.passes, connection.passes)) {
      for (const core::Instruction& instruction : slice(tables_.code, pass.code)) {
        const auto variable = static_cast<uint32_t>(instruction.imm);
        if (pass.hook == RANVIER_SOURCE_PASS && core::loads_variable(instruction.op) &&
            source.variables.contains(variable) && variable != source.spikes())
          ghost_variables[connection.source].push_back(variable);
      }
    }
  }
  for (std::vector<uint32_t>& variables : ghost_variables) {
    std::ranges::sort(variables);
    variables.erase(std::ranges::unique(variables).begin(), variables.end());
  }
}

uint32_t Partition::owner(uint32_t group, uint32_t neuron) const {
  return std::ranges::upper_bound(starts_[group], neuron) - starts_[group].begin() - 1;
}

core::Range Partition::held_lanes(uint32_t variable, uint32_t rank) const {
  const core::Variable& record = tables_.variables[variable];
  const core::Range own = neurons(owners_[variable], rank);
  return record.side == RANVIER_TARGETS || own.count == 0 ? own : core::Range{0, record.lanes};
}

core::Range Partition::reported_lanes(uint32_t variable, uint32_t rank) const {
  const bool is_copy =
      tables_.variables[variable].side != RANVIER_TARGETS && owner(owners_[variable], 0) != rank;
  return is_copy ? core::Range{} : held_lanes(variable, rank);
}

uint32_t Partition::population_firing(uint32_t variable) const {
  const core::Group& group = tables_.groups[owners_[variable]];
  return group.spikes() == variable && !group.is_input() ? owners_[variable] : none;
}

uint32_t Partition::index_bits(const core::Connection& connection) const {
  if (connection.addressing != RANVIER_INDEXED_ROWS) return 0;
  uint32_t most = 2;
  for (uint32_t rank = 0; rank < ranks_; ++rank)
    most = std::max(most, neurons(connection.target, rank).count);
  return std::bit_width(most - 1);
}

}  // namespace ranvier::mpi

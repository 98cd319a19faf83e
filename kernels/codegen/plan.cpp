#include "codegen/plan.hpp"

#include <algorithm>
#include <numeric>

namespace ranvier::kernels {
namespace {

using core::none;
using core::slice;
using std::uint32_t;
using std::uint64_t;

constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

std::vector<uint64_t> group_costs(const core::ImageView& image) {
  std::vector<uint64_t> costs;
  for (const core::Group& group : image.groups) {
    uint64_t instructions = 4;
    for (const core::Phase& phase : slice(image.phases, group.phases)) instructions += phase.code.count;
    costs.push_back(instructions * group.size);
  }
  for (const core::Connection& connection : image.connections) {
    const uint64_t synapses = image.reachable_synapses(connection);
    costs[connection.target] += synapses / 32;
    for (const core::Pass& pass : slice(image.passes, connection.passes)) {
      const uint32_t owner = pass.hook == RANVIER_SOURCE_PASS ? connection.source : connection.target;
      const uint64_t lanes = pass.hook == RANVIER_SYNAPSE_PASS ? synapses / 32 : image.groups[owner].size;
      costs[owner] += lanes * pass.code.count * pass.repeat / pass.period;
    }
  }
  return costs;
}

bool loads_source_variable(const core::ImageView& image, core::Range code) {
  return std::ranges::any_of(slice(image.code, code), [&](const core::Instruction& instruction) {
    return (instruction.op == RANVIER_OP_LOAD || instruction.op == RANVIER_OP_LOADX) &&
           image.variables[instruction.imm].side == RANVIER_SOURCES;
  });
}

class Planner {
 public:
  Planner(const core::ImageView& image, const Hardware& hardware, Plan& plan)
      : image_(image), hardware_(hardware), plan_(plan) {}

  void run() {
    tile_groups();
    size_mailboxes();
    for (uint32_t i = 0; i < image_.groups.size(); ++i) add_group(i);
    for (const core::Connection& connection : image_.connections) add_connection(connection);
    for (uint32_t i = 0; i < image_.connections.size(); ++i) add_sums(i);
    choose_residents();
  }

 private:
  // Groups worth a worker or more are cut into tiles. The others go whole to the workers with least to do.
  void tile_groups() {
    const std::vector<uint64_t> costs = group_costs(image_);
    const auto total = static_cast<double>(std::accumulate(costs.begin(), costs.end(), uint64_t{0}));
    const uint32_t available = hardware_.workers;
    std::vector<uint64_t> loads(available);
    std::vector<uint32_t> order(costs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{},
                      [&](uint32_t group) { return std::pair(costs[group], none - group); });

    plan_.groups.resize(costs.size());
    uint32_t next_free = 0;
    for (const uint32_t group : order) {
      const double share = static_cast<double>(costs[group]) / total * available;
      uint32_t tiles = std::max(1U, static_cast<uint32_t>(share));
      if (!hardware_.separates_groups && share >= 0.05) tiles = available;
      const uint32_t size = image_.groups[group].size;
      const auto tile = static_cast<uint32_t>(round_up((size + tiles - 1) / tiles, 32));
      tiles = (size + tile - 1) / tile;
      auto first = static_cast<uint32_t>(std::ranges::min_element(loads) - loads.begin());
      if (tiles > 1) first = std::min(next_free, available - tiles);
      next_free = std::max(next_free, first + tiles);
      for (uint32_t i = 0; i < tiles; ++i) loads[first + i] += costs[group] / tiles;
      plan_.groups[group] = {static_cast<int>(size), static_cast<int>(tile), static_cast<int>(first),
                             static_cast<int>(tiles), 0};
    }
    plan_.workers = std::max(1U, next_free);
  }

  void size_mailboxes() {
    std::vector<int> slots(plan_.workers);
    int next_id = 0;
    for (device::Tiling& tiling : plan_.groups) {
      tiling.first_id = next_id;
      next_id += tiling.size;
      plan_.slots_before.push_back(slots[tiling.first_worker]);
      for (int i = 0; i < tiling.tiles; ++i) slots[tiling.first_worker + i] += tiling.tile;
    }
    plan_.has_payloads = std::ranges::any_of(image_.connections, [&](const core::Connection& connection) {
      return connection.graded != 0 && connection.source != none &&
             image_.groups[connection.source].graded != 0;
    });
    plan_.mailbox_words = round_up(std::ranges::max(slots) + 1, 16) * (plan_.has_payloads ? 2 : 1);
  }

  // `group` is none for a uniform variable. Only what its own worker alone touches can be resident.
  void add_home(uint32_t group, uint32_t width, bool is_private) {
    const device::Tiling tiling = group == none ? device::Tiling{.size = 1} : plan_.groups[group];
    plan_.homes.push_back({tiling, static_cast<int>(width), -1, plan_.state_words});
    plan_.state_words += round_up(uint64_t{width} * tiling.size, 16);
    is_private_.push_back(is_private && group != none);
  }

  void add_group(uint32_t index) {
    const core::Group& group = image_.groups[index];
    for (const core::Variable& variable : slice(image_.variables, group.variables)) {
      add_home(variable.side == RANVIER_UNIFORM ? none : index, variable.width, true);
    }
    for (const core::Phase& phase : slice(image_.phases, group.phases)) {
      for (const core::Collective& collective : slice(image_.collectives, phase.collectives)) {
        if (is_local(collective, plan_.groups[index])) continue;
        is_private_[collective.key] = false;
        if (collective.mask != none) is_private_[collective.mask] = false;
      }
    }
  }

  Plane add_plane(uint64_t count, uint32_t bits) {
    const Plane plane{plan_.synapse_bytes, bits == 0 ? 0U : bits <= 8 ? 1U : bits <= 16 ? 2U : 4U};
    plan_.synapse_bytes += round_up(count * plane.bytes, 128);
    return plane;
  }

  void add_connection(const core::Connection& connection) {
    RowsPlan& rows = plan_.connections.emplace_back();
    const auto passes = slice(image_.passes, connection.passes);
    rows.delivery_reads_sources = loads_source_variable(image_, connection.weight);
    rows.shares_sources =
        plan_.workers > 1 &&
        (rows.delivery_reads_sources ||
         std::ranges::any_of(passes, [&](const core::Pass& pass) { return reads_sources(image_, pass); }));
    for (const core::Variable& variable : slice(image_.variables, connection.variables)) {
      const std::array owners{none, connection.source, connection.target};
      add_home(owners[variable.side], variable.width,
               variable.side != RANVIER_SOURCES || !rows.shares_sources);
    }

    const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
    rows.synapses =
        is_kernel ? image_.segments[connection.segments.first].synapses : image_.stored_synapses(connection);
    if (connection.addressing == RANVIER_INDEXED_ROWS) {
      const device::Tiling& tiling = plan_.groups[connection.target];
      rows.pieces = add_plane(uint64_t{image_.groups[connection.source].size} * tiling.tiles + 1, 32);
      rows.targets = add_plane(rows.synapses, tiling.tile <= 65536 ? 16 : 32);
    }
    rows.fields_offset = plan_.synapse_bytes;
    for (const core::Field& field : slice(image_.fields, connection.fields)) {
      rows.fields.push_back(add_plane(rows.synapses, field.width));
    }
    rows.fields_bytes = plan_.synapse_bytes - rows.fields_offset;
  }

  void add_sums(uint32_t index) {
    const core::Connection& connection = image_.connections[index];
    if (connection.finish.count == 0) return;
    plan_.connections[index].sums = static_cast<uint32_t>(plan_.homes.size());
    add_home(connection.target, image_.delays(connection).count(), true);
  }

  // What spikes add to comes first, because atomic adds gain most from the worker's own memory.
  void choose_residents() {
    std::vector<uint64_t> used(plan_.workers);
    for (const bool wants_sums : {true, false}) {
      for (std::size_t i = 0; i < plan_.homes.size(); ++i) {
        const bool is_sum = i >= image_.variables.size() || image_.variables[i].role == RANVIER_ACCUMULATOR;
        if (!is_private_[i] || is_sum != wants_sums) continue;
        device::Home& home = plan_.homes[i];
        const auto owners = std::span(used).subspan(home.tiling.first_worker, home.tiling.tiles);
        const uint64_t start = std::ranges::max(owners);
        const uint64_t end = start + static_cast<uint64_t>(home.width) * home.tiling.tile;
        if (end > hardware_.resident_words) continue;
        home.resident = static_cast<int>(start);
        std::ranges::fill(owners, end);
      }
    }
    plan_.resident_words = std::ranges::max(used);
  }

  const core::ImageView& image_;
  const Hardware& hardware_;
  Plan& plan_;
  std::vector<bool> is_private_;
};

}  // namespace

Plan::Plan(const core::ImageView& image, const Hardware& hardware) { Planner(image, hardware, *this).run(); }

uint64_t step_cost(const core::ImageView& image) {
  const std::vector<uint64_t> costs = group_costs(image);
  return std::accumulate(costs.begin(), costs.end(), uint64_t{0});
}

bool reads_sources(const core::ImageView& image, const core::Pass& pass) {
  return pass.hook == RANVIER_SYNAPSE_PASS &&
         (pass.source_flag != none || loads_source_variable(image, pass.code));
}

}  // namespace ranvier::kernels

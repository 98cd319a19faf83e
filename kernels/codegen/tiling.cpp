#include "codegen/tiling.hpp"

#include <algorithm>
#include <numeric>

namespace ranvier::kernels {
namespace {

using core::slice;
using device::Tiling;
using std::uint32_t;
using std::uint64_t;

uint64_t lane_cost(const ShardView& image, core::Range code) {
  uint64_t cost = 0;
  for (const core::Instruction& instruction : slice(image.code, code)) {
    if (core::is_assertion(instruction.op)) continue;  // most are skipped in most steps
    cost += instruction.op == RANVIER_OP_RANDOM ? 100 : instruction.op == RANVIER_OP_DIV ? 20 : 1;
  }
  return cost;
}

std::vector<uint64_t> group_costs(const ShardView& image) {
  std::vector<uint64_t> costs;
  for (const core::Group& group : image.groups) {
    uint64_t instructions = 4;
    for (const core::Phase& phase : slice(image.phases, group.phases))
      instructions += lane_cost(image, phase.code);
    costs.push_back(image.is_late(costs.size()) ? 1 : instructions * group.size);
  }
  for (const core::Connection& connection : image.connections) {
    const uint64_t synapses = image.reachable_synapses(connection);
    costs[connection.target] += synapses / 64;
    for (const core::Pass& pass : slice(image.passes, connection.passes)) {
      const uint32_t owner = pass.hook == RANVIER_SOURCE_PASS ? connection.source : connection.target;
      const uint64_t lanes = pass.hook == RANVIER_SYNAPSE_PASS ? synapses / 32 : image.groups[owner].size;
      costs[owner] += lanes * lane_cost(image, pass.code) * pass.repeat / pass.period;
    }
  }
  return costs;
}

Tiling cut(uint64_t size, uint64_t most_tiles, uint64_t first_worker, uint64_t grain = 32) {
  uint64_t tile = round_up((size + most_tiles - 1) / most_tiles, 32);
  while (grain % tile != 0 && tile % grain != 0) tile += 32;
  return {.size = static_cast<int>(size),
          .tile = static_cast<int>(tile),
          .first_worker = static_cast<int>(first_worker),
          .tiles = static_cast<int>((size + tile - 1) / tile),
          .first_id = 0,
          .copies = 0};
}

class Tiler {
 public:
  Tiler(const ShardView& image, const std::vector<bool>& is_copied, const std::vector<uint32_t>& grains)
      : image_(image), grains_(grains), costs_(group_costs(image)), tilings_(costs_.size()) {
    for (uint32_t group = 0; group < costs_.size(); ++group) {
      if (is_copied[group]) continue;
      costliest_first_.push_back(group);
      total_ += costs_[group];
    }
    std::ranges::sort(costliest_first_, std::greater{},
                      [&](uint32_t group) { return std::pair(costs_[group], core::none - group); });
  }

  // Looks for the least load that needs no more workers than there are.
  std::vector<Tiling> separate(uint32_t workers) {
    uint64_t low = 1;
    uint64_t high = std::max(total_, low);
    while (low < high) {
      const uint64_t load = low + (high - low) / 2;
      if (workers_for(load) <= workers) {
        high = load;
      } else {
        low = load + 1;
      }
    }
    workers_for(high);
    return tilings_;
  }

  std::vector<Tiling> spread(uint32_t workers) {
    std::vector<uint64_t> loads(workers);
    for (const uint32_t group : costliest_first_) {
      const bool is_large = costs_[group] >= total_ / workers / 20;
      const Tiling& tiling = tilings_[group] =
          cut(image_.groups[group].size, is_large ? workers : 1,
              is_large ? 0 : std::ranges::min_element(loads) - loads.begin());
      for (int i = 0; i < tiling.tiles; ++i) loads[tiling.first_worker + i] += costs_[group] / tiling.tiles;
    }
    return tilings_;
  }

 private:
  // A group above the load is cut into tiles. The others share workers.
  uint64_t workers_for(uint64_t load) {
    uint64_t used = 0;
    uint64_t room = 0;  // on the last worker
    for (const uint32_t group : costliest_first_) {
      const uint64_t cost = costs_[group];
      if (cost <= room) {
        tilings_[group] = cut(image_.groups[group].size, 1, used - 1);
        room -= cost;
        continue;
      }
      tilings_[group] = cut(image_.groups[group].size, (cost + load - 1) / load, used, grains_[group]);
      used += tilings_[group].tiles;
      room = load - std::min(load, cost);
    }
    return used;
  }

  const ShardView& image_;
  const std::vector<uint32_t>& grains_;
  std::vector<uint64_t> costs_;
  std::vector<Tiling> tilings_;
  std::vector<uint32_t> costliest_first_;
  uint64_t total_ = 0;
};

}  // namespace

uint64_t step_cost(const ShardView& image) {
  const std::vector<uint64_t> costs = group_costs(image);
  return std::accumulate(costs.begin(), costs.end(), uint64_t{0});
}

std::vector<Tiling> tile_groups(const ShardView& image, const Hardware& hardware,
                                const std::vector<bool>& is_copied, const std::vector<uint32_t>& grains) {
  Tiler tiler(image, is_copied, grains);
  std::vector<Tiling> tilings =
      hardware.is_gpu ? tiler.separate(hardware.workers) : tiler.spread(hardware.workers);
  int workers = 1;
  for (const Tiling& tiling : tilings) workers = std::max(workers, tiling.first_worker + tiling.tiles);
  for (uint32_t group = 0; group < tilings.size(); ++group) {
    if (!is_copied[group]) continue;
    tilings[group] = cut(image.groups[group].size, 1, 0);
    tilings[group].tiles = tilings[group].copies = workers;
  }
  return tilings;
}

}  // namespace ranvier::kernels

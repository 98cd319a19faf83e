// tile: divides the groups among workers by what they cost. A worker owns a tile of neurons with all their
// incoming synapses. The image's cores play no part.
#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "ir/microcode.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels {

using std::uint32_t;
using std::uint64_t;

namespace {

bool is_flagged(const core::Pass& pass) { return pass.source_flag != none || pass.target_flag != none; }

// `c` is null until formats are chosen.
std::vector<uint64_t> group_costs(const core::ImageView& image, Shard shard, const Compilation* c = nullptr) {
  std::vector<uint64_t> costs;
  for (const core::Group& group : image.groups) {
    uint64_t instructions = 4;
    for (const core::Phase& phase : core::slice(image.phases, group.phases))
      instructions += lane_cost(core::slice(image.code, phase.code));
    costs.push_back(shard.is(costs.size(), RANVIER_DELAYED_GHOST) ? 1 : instructions * group.size);
  }
  for (const core::Connection& connection : image.connections) {
    const uint64_t synapses = image.reachable_synapses(connection);
    const Traits traits = c != nullptr ? c->traits_of(core::index_of(image, connection)) : Traits{};
    costs[connection.target] += traits.step_cost != 0    ? traits.step_cost
                                : connection.has_slots() ? synapses * 4
                                                         : synapses / 64;
    if (traits.reads_all_sources)
      costs[connection.source] += uint64_t{4} * image.groups[connection.source].size;
    for (const core::Pass& pass : core::slice(image.passes, connection.passes)) {
      const uint32_t owner = pass.hook == RANVIER_SOURCE_PASS ? connection.source : connection.target;
      const uint64_t lanes = pass.hook == RANVIER_KERNEL_PASS    ? connection.kernel_size()
                             : pass.hook != RANVIER_SYNAPSE_PASS ? image.groups[owner].size
                             : is_flagged(pass)
                                 ? synapses / (connection.addressing == RANVIER_INDEXED_ROWS ? 12 : 32)
                                 : synapses;
      costs[owner] += lanes * lane_cost(core::slice(image.code, pass.code)) * pass.repeat / pass.period;
    }
  }
  return costs;
}

// The tile divides the grain, or is a multiple of it.
Tiling cut(uint64_t size, uint64_t most_tiles, uint64_t first_worker, uint64_t grain = 32) {
  const uint64_t unit = grain == 8 ? 8 : 32;
  uint64_t tile = round_up((size + most_tiles - 1) / most_tiles, unit);
  while (grain % tile != 0 && tile % grain != 0) tile += unit;
  return {.size = static_cast<int>(size),
          .tile = static_cast<int>(tile),
          .first_worker = static_cast<int>(first_worker),
          .tiles = static_cast<int>((size + tile - 1) / tile)};
}

// The groups whose tiles are multiples of 8 lanes.
std::set<uint32_t> narrow_groups(const Compilation& c) {
  const core::ImageView& image = c.program.image;
  std::set<uint32_t> groups;
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Group& target = image.groups[image.connections[i].target];
    const bool is_plain =
        target.phases.count == 1 && image.phases[target.phases.first].collectives.count == 0;
    if (c.traits_of(i).wants_narrow_tiles && is_plain && target.size % 32 == 0)
      groups.insert(image.connections[i].target);
  }
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    if (!c.traits_of(i).takes_narrow_tiles) groups.erase(image.connections[i].target);
  }
  return groups;
}

// Tiles the groups that are not replicated.
class Tiler {
 public:
  explicit Tiler(const Compilation& c)
      : image_(c.program.image),
        costs_(group_costs(image_, c.program.shard, &c)),
        grains_(costs_.size(), 32),
        tilings_(costs_.size()) {
    for (uint32_t group = 0; group < costs_.size(); ++group) {
      if (c.program.groups[group].is_replicated) continue;
      costliest_first_.push_back(group);
      total_ += costs_[group];
    }
    std::ranges::sort(costliest_first_, std::greater{},
                      [&](uint32_t group) { return std::pair(costs_[group], none - group); });
    // Tiles are aligned to what a format asks for, or to the blocks of a block-diagonal connection.
    for (uint32_t i = 0; i < image_.connections.size(); ++i) {
      const uint32_t blocks = c.traits_of(i).diagonal_blocks, target = image_.connections[i].target;
      grains_[target] = std::max(grains_[target], c.traits_of(i).tile_grain);
      if (const uint32_t block = image_.groups[target].size / blocks; blocks > 1 && block % 32 == 0)
        grains_[target] = block;
    }
    for (const uint32_t group : narrow_groups(c)) grains_[group] = 8;
  }

  // Looks for the least load that needs no more workers than there are. The busiest group's tiles may be too
  // coarse to use them all, so it then keeps those, and the others share the rest.
  std::vector<Tiling> dedicate(uint32_t workers) {
    uint64_t load = std::max<uint64_t>(total_ + turn_cost_ * costs_.size(), 1);
    for (int round = 0; round < 3 && !costliest_first_.empty(); ++round) {
      load = *std::ranges::partition_point(std::views::iota(uint64_t{1}, load + 1),
                                           [&](uint64_t tried) { return workers_for(tried) > workers; });
      workers_for(load);
      const uint32_t busiest = std::ranges::max(costliest_first_, {}, [&](uint32_t group) {
        return kept_loads_.contains(group) ? 0 : costs_[group] / tilings_[group].tiles;
      });
      kept_loads_.try_emplace(busiest, load);
    }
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
      if (cost + turn_cost_ <= room) {
        tilings_[group] = cut(image_.groups[group].size, 1, used - 1);
        room -= cost + turn_cost_;
        continue;
      }
      const uint64_t own = kept_loads_.contains(group) ? kept_loads_.at(group) : load;
      tilings_[group] = cut(image_.groups[group].size, (cost + own - 1) / own, used, grains_[group]);
      used += tilings_[group].tiles;
      room = own - std::min(own, cost + turn_cost_);
    }
    return used;
  }

  const core::ImageView& image_;
  std::vector<uint64_t> costs_;
  std::vector<uint32_t> grains_;
  std::vector<Tiling> tilings_;
  std::vector<uint32_t> costliest_first_;
  std::map<uint32_t, uint64_t> kept_loads_;  // by group
  uint64_t total_ = 0;
  uint64_t turn_cost_ = costs_.size() > passes::most_inlined_stages ? 4000 : 0;  // of each call in a table
};

// Gives each worker of a block-diagonal connection's target the block of sources that it reads. Returns false
// after undoing the replication of a source whose blocks do not suit that.
bool tile_followers(Compilation& c, std::vector<Tiling>& tilings) {
  for (uint32_t i = 0; i < c.program.connections.size(); ++i) {
    const core::Connection& connection = c.program.image.connections[i];
    if (c.storage_of(i) == nullptr || c.program.groups[connection.source].follows == none) continue;
    GroupPlan& source = c.program.groups[connection.source];
    const Tiling& target = tilings[connection.target];
    const auto [sources, sharers] = c.storage_of(i)->source_span(target);
    if (sources == 0 || sources % 32 != 0 || sources > device::most_register_lanes ||
        std::cmp_greater_equal(sources, source.tiling.size)) {
      source.is_replicated = false;
      source.follows = none;
      return false;
    }
    tilings[connection.source] = {
        source.tiling.size,       static_cast<int>(sources), target.first_worker, target.tiles, 0,
        static_cast<int>(sharers)};
  }
  return true;
}

void divide_groups(Compilation& c) {
  Program& program = c.program;
  std::vector<Tiling> tilings;
  do {
    Tiler tiler(c);
    tilings = program.target.dedicates_workers ? tiler.dedicate(program.target.workers)
                                               : tiler.spread(program.target.workers);
  } while (!tile_followers(c, tilings));
  for (const Tiling& tiling : tilings)
    program.workers = std::max<uint32_t>(program.workers, tiling.first_worker + tiling.tiles);
  for (uint32_t i = 0; i < tilings.size(); ++i) {
    GroupPlan& group = program.groups[i];
    if (group.is_replicated && group.follows == none) {
      tilings[i] = cut(group.tiling.size, 1, 0);
      tilings[i].tiles = tilings[i].copies = static_cast<int>(program.workers);
    }
    tilings[i].channels = group.tiling.channels;
    tilings[i].slabs = group.tiling.slabs;
    group.tiling = tilings[i];
    group.is_local =
        (group.is_replicated || program.workers == 1) && !program.shard.is(i, RANVIER_DELAYED_GHOST);
  }
}

void assign_block_classes(Program& program) {
  std::vector<uint32_t>& starts = program.class_starts;
  for (const GroupPlan& group : program.groups) {
    if (program.target.dedicates_workers) starts.push_back(group.tiling.first_worker);
  }
  std::ranges::sort(starts);
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  for (GroupPlan& group : program.groups) {
    group.block_class = std::ranges::upper_bound(starts, static_cast<uint32_t>(group.tiling.first_worker)) -
                        starts.begin() - 1;
    if (group.is_replicated && group.follows == none) group.block_class = none;
  }
}

// Replicated groups get the low thread numbers and owned groups the high ones, so that small groups update
// side by side.
void assign_threads(Compilation& c) {
  Program& program = c.program;
  if (!program.target.has_threads()) return;
  bool has_queues = !program.image.collectives.empty(), has_products = false;
  for (uint32_t i = 0; i < program.connections.size(); ++i) {
    if (c.storage_of(i) == nullptr) continue;
    has_products = has_products || c.traits_of(i).reads_all_sources;
    has_queues = has_queues || !(c.traits_of(i).reads_all_sources ||
                                 program.groups[program.image.connections[i].source].is_local);
  }
  // Each warp repeats a step's fixed costs, so a block has only as many as its lanes and its spike queues can
  // use. Fewer threads also have the registers that products of matrices need.
  const bool is_small = (program.workers <= 64 || !has_queues) &&
                        (has_products || std::ranges::all_of(program.groups, [](const GroupPlan& group) {
                           return group.tiling.tile <= 4096;
                         }));
  int all_lanes = 0;
  for (const GroupPlan& group : program.groups) all_lanes += (group.tiling.tile + 31) / 32 * 32;
  const auto most = static_cast<int>(program.target.threads);
  const bool fills_one_round =
      program.workers == 1 && !has_products && all_lanes > most / 2 && all_lanes <= most;
  program.threads = program.target.threads / (is_small && !fills_one_round ? 2 : 1);
  if (has_products)
    program.target.register_words = std::min(program.target.register_words, 8 * program.threads);
  const auto threads = static_cast<int>(program.threads);
  int replicated_lanes = 0;
  std::vector<int> own_lanes(program.workers);
  for (GroupPlan& group : program.groups) {
    const Tiling& tiling = group.tiling;
    if (group.is_replicated) {
      group.first_thread = replicated_lanes;
      replicated_lanes += tiling.tile % threads;
    } else if (tiling.tile < threads) {
      own_lanes[tiling.first_worker] += tiling.tile;
      group.first_thread = threads - own_lanes[tiling.first_worker] % threads;
    }
  }
}

// The sources of a storage that serves them all get the lowest ids, so that an id is the number of its row.
void number_spikes(Compilation& c) {
  std::vector<bool> is_served(c.program.groups.size());
  for (uint32_t i = 0; i < c.program.connections.size(); ++i) {
    if (c.traits_of(i).serves_all_sources) is_served[c.program.image.connections[i].source] = true;
  }
  int next_id = 0;
  for (const bool served : {true, false}) {
    for (uint32_t i = 0; i < is_served.size(); ++i) {
      Tiling& tiling = c.program.groups[i].tiling;
      if (is_served[i] == served) tiling.first_id = std::exchange(next_id, next_id + tiling.size);
    }
  }
}

}  // namespace

uint64_t step_cost(const core::ImageView& image, Shard shard) {
  const std::vector<uint64_t> costs = group_costs(image, shard);
  return std::accumulate(costs.begin(), costs.end(), uint64_t{0});
}

void passes::tile(Compilation& c) {
  Program& program = c.program;
  divide_groups(c);
  assign_block_classes(program);
  assign_threads(c);
  number_spikes(c);
  // A reduction whose runs each lie in one tile reads no other worker's keys.
  for_all_stages(program, [&](Stage& stage) {
    if (stage.action != Action::combine) return;
    const Tiling& tiling = program.groups[stage.group].tiling;
    for (const core::Collective& collective :
         core::slice(program.image.collectives, program.image.phases[stage.index].collectives)) {
      if (tiling.tiles != 1 && !tiling.is_replicated() && tiling.tile % collective.block != 0) continue;
      for (Access& access : stage.accesses) {
        if (access.buffer == collective.key || access.buffer == collective.mask) access.reach = Reach::tile;
      }
    }
  });
}

}  // namespace ranvier::kernels

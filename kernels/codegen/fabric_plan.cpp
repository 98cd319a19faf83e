#include "codegen/fabric_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

namespace ranvier::kernels {
namespace {

using device::Tiling;
using std::uint32_t;
using std::uint64_t;

// Larger matrices go faster as vectors.
bool has_scattered_rows(const ShardView& image, const core::Connection& connection) {
  if (connection.addressing != RANVIER_DENSE_ROWS) return connection.addressing == RANVIER_INDEXED_ROWS;
  return image.groups[connection.target].size < 16 || image.stored_synapses(connection) <= 4096;
}

bool may_join(const ShardView& image, const core::Connection& connection) {
  return has_scattered_rows(image, connection) && image.stored_synapses(connection) != 0 &&
         connection.finish.count == 0 &&
         (connection.graded != 0 || image.groups[connection.source].graded == 0);
}

// All DAs in the ring get its length, so one long delay must not multiply the memory of a large network.
uint32_t longest_worthwhile_ring(const ShardView& image, const std::set<uint32_t>& accumulators) {
  std::map<uint32_t, uint64_t> lanes_by_width;
  for (const uint32_t variable : accumulators) {
    lanes_by_width[image.variables[variable].width] += image.variables[variable].lanes;
  }
  uint32_t longest = 0;
  uint64_t lanes = 0;
  uint64_t needed = 0;
  for (const auto& [width, count] : lanes_by_width) {
    lanes += count;
    needed += count * width;
    if (lanes * width <= 2 * needed + 65536) longest = width;
  }
  return longest;
}

}  // namespace

FabricPlan::FabricPlan(const ShardView& image) {
  std::set<uint32_t> accumulators;
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    if (!may_join(image, image.connections[i])) continue;
    if (auto fixed = FixedWeights::of(image, image.connections[i])) {
      weights.emplace(i, std::move(*fixed));
      accumulators.insert(image.connections[i].accumulator);
    }
  }
  const uint32_t longest = longest_worthwhile_ring(image, accumulators);
  std::erase_if(weights, [&](const auto& candidate) {
    const core::Connection& connection = image.connections[candidate.first];
    const uint64_t synapses = image.stored_synapses(connection);
    if (image.variables[connection.accumulator].width > longest || entries + synapses >= core::none)
      return true;
    entries += synapses;
    outgoing[connection.source].push_back(candidate.first);
    places[connection.accumulator] = 0;
    return false;
  });
}

void FabricPlan::lay_out(const ShardView& image, const Hardware& hardware, uint32_t workers,
                         std::vector<Tiling>& groups) {
  int next_id = 0;
  for (const bool is_source : {true, false}) {
    for (uint32_t group = 0; group < groups.size(); ++group) {
      if (has_rows(group) == is_source)
        groups[group].first_id = std::exchange(next_id, next_id + groups[group].size);
    }
    if (is_source) layout.sources = next_id;
  }
  if (weights.empty()) return;
  if (shape_ring(image, hardware, workers, groups)) {
    shape_entries(image, workers, groups);
    size_teams(image, groups);
    return;
  }
  weights.clear();
  outgoing.clear();
  places.clear();
  entries = 0;
  layout = {.slots = 1, .team = 1, .depth = 1};
}

bool FabricPlan::shape_ring(const ShardView& image, const Hardware& hardware, uint32_t workers,
                            const std::vector<Tiling>& groups) {
  std::vector<uint64_t> used(workers);
  for (uint32_t group = 0; group < groups.size(); ++group) {
    const auto owners = std::span(used).subspan(groups[group].first_worker, groups[group].tiles);
    const core::Range variables = image.groups[group].variables;
    for (auto place = places.lower_bound(variables.first); place != places.lower_bound(variables.end());
         ++place) {
      place->second = static_cast<uint32_t>(std::ranges::max(owners));
      std::ranges::fill(owners, uint64_t{place->second} + groups[group].tile);
      layout.slots = std::max(layout.slots, image.variables[place->first].width);
    }
  }
  uint64_t pitch = std::ranges::max(used);
  // Carries lie in a second half, where every sum has room for them, so that an entry need not say if it has.
  for (const auto& [accumulator, place] : std::map(places)) {
    if (image.carries_of(accumulator) == core::none) continue;
    layout.carry_distance = static_cast<unsigned>(pitch);
    places[image.carries_of(accumulator)] = place + layout.carry_distance;
  }
  pitch += layout.carry_distance;

  // Pulling has every worker look at every spike, which pays if most find something, or if spikes are few.
  const uint64_t pieces = static_cast<uint64_t>(layout.sources) * workers;
  const bool is_worth_pulling = workers > 1 && pitch * layout.slots <= hardware.resident_words &&
                                pieces <= std::max<uint64_t>(entries / 2, 8 << 20);
  layout.is_pushed = hardware.is_gpu && !is_worth_pulling;
  // A sender may add to the last slot while the receiver still reads the first.
  if (layout.is_pushed) ++layout.slots;
  layout.is_resident = pitch * layout.slots <= hardware.resident_words && (!layout.is_pushed || workers == 1);
  const uint64_t slot_pitch = layout.is_resident ? pitch : pitch * workers;
  layout.worker_pitch = static_cast<unsigned>(pitch);
  layout.slot_pitch = static_cast<unsigned>(slot_pitch);
  row_pieces = layout.is_pushed ? 1 : workers;
  return slot_pitch * layout.slots < uint64_t{1} << 31;
}

void FabricPlan::shape_entries(const ShardView& image, uint32_t workers, const std::vector<Tiling>& groups) {
  constexpr std::size_t most_factors = 4;  // each costs every spike a comparison
  uint32_t longest_delay = 0;
  int bits = 1;
  int zero_bits = 31;
  for (const auto& [group, connections] : outgoing) {
    const int factor = weights.at(connections[0]).constant.value_or(0);
    for (const uint32_t connection : connections) {
      const FixedWeights& own = weights.at(connection);
      layout.has_weights = layout.has_weights || own.constant != factor;
      bits = std::max(bits, own.bits);
      zero_bits = std::min(zero_bits, own.zero_bits);
      longest_delay = std::max(longest_delay, image.delays(image.connections[connection]).max);
    }
    if (!factors.empty() && factors.back().value == factor) factors.pop_back();
    factors.push_back({groups[group].first_id + groups[group].size, factor});
  }
  layout.has_weights = layout.has_weights || factors.size() > most_factors;
  if (layout.has_weights) {
    weight_shift = zero_bits;
    factors.assign(1, {layout.sources, core::shl(1, zero_bits)});
  }
  const uint32_t reach =
      longest_delay * layout.slot_pitch + layout.worker_pitch * (layout.is_pushed ? workers : 1);
  layout.place_bits = static_cast<int>(std::bit_width(reach - 1));
  const int entry_bits = layout.place_bits + (layout.has_weights ? std::max(1, bits - zero_bits) : 0);
  entry_bytes = entry_bits <= 16 ? 2 : entry_bits <= 32 ? 4 : 8;
}

// Most pieces should take one round of loads, and most steps one round of teams.
void FabricPlan::size_teams(const ShardView& image, const std::vector<Tiling>& groups) {
  double squares = 0;
  for (const auto& [group, connections] : outgoing) {
    std::map<std::pair<int, int>, double> rows;  // their mean length, by the workers that they are cut up for
    for (const uint32_t index : connections) {
      const Tiling& targets = groups[image.connections[index].target];
      rows[layout.is_pushed ? std::pair(0, 1) : std::pair(targets.first_worker, targets.tiles)] +=
          static_cast<double>(image.stored_synapses(image.connections[index])) / groups[group].size;
    }
    for (const auto& [workers, length] : rows)
      squares += length * length / workers.second * groups[group].size;
  }
  const double typical = squares / static_cast<double>(entries);  // the length of a random entry's piece
  const auto reach = static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::min(1024.0, typical * (layout.is_pushed ? 1.5 : 3)))));
  layout.depth = layout.is_pushed ? (reach <= 128 ? 2 : 8) : reach < 128 ? 4 : 8;
  layout.team = std::max(1, reach / layout.depth);
}

}  // namespace ranvier::kernels

#include "formats/merged_csr/matrix.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace ranvier::kernels {

using std::uint32_t;
using std::uint64_t;

namespace {

// All accumulators in the ring get its length, so one long delay must not multiply the memory of a large
// network.
uint32_t longest_worthwhile_ring(const core::ImageView& image, const std::set<uint32_t>& accumulators) {
  std::map<uint32_t, uint64_t> lanes_by_width;
  for (const uint32_t variable : accumulators)
    lanes_by_width[image.variables[variable].width] += image.variables[variable].lanes;
  uint32_t longest = 0;
  uint64_t lanes = 0;
  uint64_t needed = 0;
  for (const auto& [width, count] : lanes_by_width) {
    lanes += count;
    needed += count * width;
    if (lanes * width <= 4 * needed + (1 << 20)) longest = width;
  }
  return longest;
}

std::set<uint32_t> accumulators_of(const core::ImageView& image, const MergedMatrix& matrix) {
  std::set<uint32_t> all;
  for (const auto& [connection, weights] : matrix.weights)
    all.insert(image.connections[connection].accumulator);
  return all;
}

}  // namespace

Refusals MergedMatrix::lay_out(Program& program) {
  Refusals refusals = refuse_misfits(program.image);
  if (!refusals.empty()) return refusals;
  for (const auto& [group, connections] : outgoing) sources += program.image.groups[group].size;
  if (!shape_ring(program)) {
    for (const auto& [connection, own] : weights)
      refusals[connection] = "the ring of sums is too large to address";
    return refusals;
  }
  const uint32_t entry_bytes = shape_entries(program);
  size_teams(program);
  row_ptr =
      program.add_array("merged_csr:row_ptr", 4, {{"source and part", uint64_t{sources} * row_parts + 1}});
  entries = program.add_array("merged_csr:entries", entry_bytes, {{"synapse", entry_count}});
  program.buffers[row_ptr].is_constant = program.buffers[entries].is_constant = true;
  if (!program.target.has_threads() && carry_distance != 0 && least_delay == longest_delay &&
      !has_payloads(program)) {
    peaks = program.add_array("merged_csr:peaks", 4, {{"source", sources}});
    program.buffers[peaks].is_constant = true;
  }
  std::vector<uint64_t> own_sources(program.workers);
  for (const auto& [group, connections] : outgoing) {
    const Tiling& tiling = program.groups[group].tiling;
    for (int i = 0; i < tiling.tiles; ++i) own_sources[tiling.first_worker + i] += tiling.tile;
    if (program.shard.is(group, RANVIER_DELAYED_GHOST)) continue;
    if (!is_pushed) program.groups[group].is_queued = true;
    if (!is_worker_major)
      bounds[group] = program.add_lanes(program.group_name(group) + ":row_bounds", group, {"bound", 2});
  }
  if (is_pushed)
    surplus = program.add_array(
        "merged_csr:surplus", 8,
        {{"worker", program.workers}, {"spike", std::ranges::max(own_sources) * program.exchange_period}});
  return {};
}

bool MergedMatrix::has_payloads(const Program& program) const {
  return std::ranges::any_of(outgoing, [&](const auto& own) { return program.groups[own.first].is_graded; });
}

Refusals MergedMatrix::refuse_misfits(const core::ImageView& image) {
  Refusals refusals;
  const uint32_t longest = longest_worthwhile_ring(image, accumulators_of(image, *this));
  for (const auto& [index, own] : weights) {
    const core::Connection& connection = image.connections[index];
    if (image.variables[connection.accumulator].width > longest) {
      refusals[index] = "its accumulator has much longer delays than those that would share a ring with it";
    } else if (entry_count + image.stored_synapses(connection) >= none) {
      refusals[index] = "the matrix would have more than 2^32 entries";
    } else {
      entry_count += image.stored_synapses(connection);
      outgoing[connection.source].push_back(index);
    }
  }
  return refusals;
}

// Returns the words that one worker's part of a slot takes.
uint64_t MergedMatrix::place_accumulators(Program& program) {
  const std::set<uint32_t> accumulators = accumulators_of(program.image, *this);
  std::vector<uint64_t> used(program.workers);
  for (const bool fused : {true, false}) {
    for (const uint32_t accumulator : accumulators) {
      Buffer& buffer = program.buffers[accumulator];
      if ((buffer.fused_into != none) != fused) continue;
      const Tiling& tiling = program.groups[buffer.group].tiling;
      const auto owners = std::span(used).subspan(tiling.first_worker, tiling.tiles);
      buffer.ring_place = std::ranges::max(owners);
      std::ranges::fill(owners, *buffer.ring_place + tiling.tile);
      program.ring.slots = std::max(program.ring.slots, program.image.variables[accumulator].width);
    }
    if (fused) std::ranges::fill(used, fused_words = std::ranges::max(used));
  }
  const uint64_t words = std::ranges::max(used);
  is_all_fused = words == fused_words;
  // Carries lie in a second half, where every sum has room for them, so that an entry need not say if it has
  // any.
  for (const uint32_t accumulator : accumulators) {
    const uint32_t carries = program.image.carries_of(accumulator);
    if (carries == none) continue;
    carry_distance = words;
    program.buffers[carries].ring_place = program.buffers[accumulator].ring_place.value_or(0) + words;
  }
  return words + carry_distance;
}

bool MergedMatrix::shape_ring(Program& program) {
  Ring& ring = program.ring;
  const uint64_t workers = program.workers, room = program.target.shared_words;
  ring.worker_stride = place_accumulators(program);
  // Pulling has every worker look at every spike, which pays if most find something, or if spikes are few.
  // It pays sooner where the spikes of several steps wait for memory together.
  const bool is_worth_pulling = workers > 1 && ring.worker_stride * ring.slots <= room &&
                                sources * workers <= std::min(program.exchange_period, 4U) *
                                                         std::max<uint64_t>(entry_count / 2, 8 << 20);
  is_pushed = program.target.has_threads() && !is_worth_pulling;
  row_parts = is_pushed ? 1 : workers;
  is_worker_major = !program.target.has_threads() || (program.is_cluster() && !is_pushed);
  // A sender may be a whole period ahead of the receiver, which must have read a slot before it is added to.
  if (is_pushed && workers > 1) ring.slots += program.exchange_period;
  const bool is_shared = ring.worker_stride * ring.slots <= room && (!is_pushed || workers == 1);
  ring.stride = ring.worker_stride * (is_shared ? 1 : workers);
  const uint64_t slots = fused_words != 0 ? 2 : ring.slots;
  ring.buffer = program.add_array(
      "merged_csr:ring", 4,
      {{"delay", slots}, {"worker", is_shared ? 1 : workers}, {"sum", ring.worker_stride}}, true);
  if (is_shared) program.buffers[ring.buffer].space = Space::shared;

  // A fused accumulator gives its place to its variable, and moves one slot on.
  for (const uint32_t accumulator : accumulators_of(program.image, *this)) {
    Buffer& buffer = program.buffers[accumulator];
    if (buffer.fused_into == none) continue;
    program.buffers[buffer.fused_into].ring_place = buffer.ring_place;
    buffer.ring_place = buffer.ring_place.value_or(0) + ring.stride;
  }
  for (Buffer& buffer : program.buffers) {
    if (buffer.ring_place) buffer.axes[0].size = ring.slots;
  }
  return ring.stride * slots < uint64_t{1} << 31;
}

// Returns the bytes of an entry.
uint32_t MergedMatrix::shape_entries(const Program& program) {
  int zero_bits = 31;
  for (const auto& [group, connections] : outgoing) {
    const int factor = weights.at(connections[0]).constant.value_or(0);
    for (const uint32_t connection : connections) {
      const FixedWeights& own = weights.at(connection);
      has_weights = has_weights || own.constant != factor;
      weight_bits = std::max(weight_bits, own.bits);
      zero_bits = std::min(zero_bits, own.zero_bits);
      const core::DelayRange delays = program.image.delays(program.image.connections[connection]);
      least_delay = std::min(least_delay, delays.min);
      longest_delay = std::max(longest_delay, delays.max);
    }
    if (!factors.empty() && factors.back().value == factor) factors.pop_back();
    factors.push_back({program.groups[group].tiling.first_id + program.groups[group].tiling.size, factor});
  }
  has_weights = has_weights || factors.size() > most_factors;
  if (has_weights) {
    weight_shift = zero_bits;
    factors.assign(1, {static_cast<int>(sources), core::shl(1, zero_bits)});
  }
  const uint64_t reach = (longest_delay - least_delay) * program.ring.stride +
                         program.ring.worker_stride * (is_pushed ? program.workers : 1);
  place_bits = static_cast<int>(std::bit_width(reach - 1));
  const int entry_bits = place_bits + (has_weights ? std::max(1, weight_bits - zero_bits) : 0);
  return entry_bits <= 16 ? 2 : entry_bits <= 32 ? 4 : 8;
}

// Most parts of rows should take one round of loads, and most steps one round of teams.
void MergedMatrix::size_teams(const Program& program) {
  if (!program.target.has_threads()) return;
  double squares = 0;
  for (const auto& [group, connections] : outgoing) {
    const double size = program.image.groups[group].size;
    std::map<std::pair<int, int>, double> rows;  // their mean length, by the workers that they are cut up for
    for (const uint32_t index : connections) {
      const core::Connection& connection = program.image.connections[index];
      const Tiling& targets = program.groups[connection.target].tiling;
      rows[is_pushed ? std::pair(0, 1) : std::pair(targets.first_worker, targets.tiles)] +=
          static_cast<double>(program.image.stored_synapses(connection)) / size;
    }
    for (const auto& [workers, length] : rows) squares += length * length / workers.second * size;
  }
  const double typical = squares / static_cast<double>(entry_count);  // the length of a random entry's part
  const auto reach = static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::min(1024.0, typical * (is_pushed ? 1.5 : 3)))));
  depth = is_pushed ? (reach <= 128 ? 2 : 8) : reach < 128 ? 4 : 8;
  // Small teams take the spikes of several steps in fewer rounds, or leave threads to other connections'
  // rows.
  const bool shares_threads = std::ranges::any_of(program.connections, [](const ConnectionPlan& plan) {
    return plan.format == "csr" || plan.format == "csc";
  });
  if (!is_pushed && (shares_threads || program.exchange_period >= 4))
    depth = std::clamp(reach, 8, shares_threads ? 8 : 16);
  team = std::max(1, reach / depth / (!is_pushed && shares_threads ? 2 : 1));
  if (!is_pushed || reach <= 128) return;
  // A block has few such teams, so each is as small as will hold a row.
  const int length = std::min(1024, static_cast<int>(typical * 1.25));
  team = static_cast<int>(std::bit_ceil(static_cast<unsigned>(length + 11) / 12));
  depth = (length + team - 1) / team;
  size_full_rows(program);
}

// Full matrices give rows of known lengths, so most of their entries need no test.
void MergedMatrix::size_full_rows(const Program& program) {
  uint64_t shortest = UINT64_MAX, longest = 0;
  for (const auto& [group, connections] : outgoing) {
    uint64_t length = 0;
    for (const uint32_t index : connections) {
      const core::Connection& connection = program.image.connections[index];
      if (connection.addressing != RANVIER_DENSE_ROWS || !program.shard.is_whole()) return;
      length += program.image.groups[connection.target].size;
    }
    shortest = std::min(shortest, length);
    longest = std::max(longest, length);
  }
  if (std::cmp_greater(longest, team * depth)) return;
  depth = static_cast<int>((longest + team - 1) / team);
  sure_depth = static_cast<int>(shortest / team);
}

}  // namespace ranvier::kernels

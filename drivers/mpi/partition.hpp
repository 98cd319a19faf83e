// Assigns neurons to ranks, and decides which populations need ghosts. Each rank computes the same partition
// by itself.
#pragma once

#include <vector>

#include "core/image_view.hpp"
#include "support/shard.hpp"

namespace ranvier::mpi {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

// The estimated work of each neuron, by group. An input's list is empty.
using Loads = std::vector<std::vector<uint64_t>>;

// Work is counted for each step, in 64ths of an instruction. Indexed synapses are left out here, because
// their number is known only once the rows have been counted.
Loads regular_loads(const core::ImageView& tables);
uint64_t synapse_load(const core::ImageView& tables, const core::Connection& connection);

class Partition {
 public:
  Partition(const core::ImageView& tables, const Loads& loads, uint32_t ranks);

  [[nodiscard]] uint32_t ranks() const { return ranks_; }
  // A rank's local range, which may be empty. Rank 0 owns the inputs, and the other ranks keep copies.
  [[nodiscard]] core::Range neurons(uint32_t group, uint32_t rank) const {
    return {starts_[group][rank], starts_[group][rank + 1] - starts_[group][rank]};
  }
  [[nodiscard]] uint32_t owner(uint32_t group, uint32_t neuron) const;
  // The lanes of a variable that a rank holds. Uniform and per-source variables are replicated, and only the
  // lowest rank with a replica reports it.
  [[nodiscard]] core::Range held_lanes(uint32_t variable, uint32_t rank) const;
  [[nodiscard]] core::Range reported_lanes(uint32_t variable, uint32_t rank) const;
  // The population whose spikes a variable holds, or none.
  [[nodiscard]] uint32_t population_firing(uint32_t variable) const;
  // The width of a synapse's target index in every shard: enough for the largest local range.
  [[nodiscard]] uint32_t index_bits(const core::Connection& connection) const;

  std::vector<bool> is_split;     // by group: a block of a collective lies on several ranks
  std::vector<bool> reads_ghost;  // by connection: its source's spikes come through the exchange
  std::vector<uint32_t> ghosts;   // by group: the ranvier_range_kind of its ghosts, or none
  // By group, in rising order: the variables besides its spikes that source passes read from its ghosts.
  std::vector<std::vector<uint32_t>> ghost_variables;
  // The shortest delay of a connection between ranks. It is 0 if a ghost needs its spikes in the step of
  // their emission, and none if there is no ghost.
  uint32_t min_delay = core::none;

 private:
  void split(uint32_t group, const std::vector<uint64_t>& loads, const std::vector<double>& capacities);
  void choose_ghosts();
  void find_ghost_variables();

  const core::ImageView& tables_;
  uint32_t ranks_;
  std::vector<std::vector<uint32_t>> starts_;  // [group][rank], and then the size
  std::vector<uint32_t> owners_;               // by variable: the group whose partition it follows
};

}  // namespace ranvier::mpi

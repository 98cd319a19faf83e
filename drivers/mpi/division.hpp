// Which rank has which neurons, and what follows from that. Every rank works out the same.
#pragma once

#include <vector>
#include "support/shard.hpp"

#include "core/image_view.hpp"

namespace ranvier::mpi {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

// For each group, a number for each neuron. An input has none.
using Loads = std::vector<std::vector<uint64_t>>;

// The work of a step, in 64ths of an instruction: that of the neurons, and of all synapses but indexed ones.
Loads regular_loads(const core::ImageView& tables);
uint64_t synapse_load(const core::ImageView& tables, const core::Connection& connection);

class Division {
 public:
  Division(const core::ImageView& tables, const Loads& loads, uint32_t ranks);

  [[nodiscard]] uint32_t ranks() const { return ranks_; }
  // It may be empty. Rank 0 has the inputs, of which the others keep copies.
  [[nodiscard]] core::Range neurons(uint32_t group, uint32_t rank) const {
    return {starts_[group][rank], starts_[group][rank + 1] - starts_[group][rank]};
  }
  [[nodiscard]] uint32_t owner(uint32_t group, uint32_t neuron) const;
  // The lanes of a variable that a rank holds, and those that it is the first to hold.
  [[nodiscard]] core::Range held_lanes(uint32_t variable, uint32_t rank) const;
  [[nodiscard]] core::Range reported_lanes(uint32_t variable, uint32_t rank) const;
  // The population whose spikes a variable holds, or none.
  [[nodiscard]] uint32_t population_firing(uint32_t variable) const;
  // A connection as the shares lay it out: its index has the bits for the largest.
  [[nodiscard]] uint32_t index_bits(const core::Connection& connection) const;

  std::vector<bool> is_cut;       // by group: a block of a collective lies on several ranks
  std::vector<bool> is_mirrored;  // by connection: its source's spikes come through the exchange
  std::vector<uint32_t> mirrors;  // by group: the ranvier_portion_kind of its mirrors, or none
  // The shortest delay between ranks; 0 if a mirror is prompt, and none if there is no mirror.
  uint32_t lag = core::none;

 private:
  void split(uint32_t group, const std::vector<uint64_t>& loads, const std::vector<double>& rooms);
  void choose_mirrors();

  const core::ImageView& tables_;
  uint32_t ranks_;
  std::vector<std::vector<uint32_t>> starts_;  // [group][rank], and then the size
  std::vector<uint32_t> homes_;                // by variable: the group that it goes with
};

}  // namespace ranvier::mpi

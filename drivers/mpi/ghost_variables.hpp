// Keeps ghosts' copies of their populations' variables up to date, by an all-gather after each update.
#pragma once

#include "mpi/collectives.hpp"

namespace ranvier::mpi {

class GhostVariables {
 public:
  GhostVariables(const core::ImageView& tables, const Partition& partition, const ShardImage& shard,
                 const Emulator& emulator, uint32_t rank);

  // Whether `publish` reads this rank's state, which the engine must then keep exact in every step.
  [[nodiscard]] bool reads_state() const;
  // Every rank calls these two in each step, between the update and the passes. Live parameters and tables
  // travel only in the first step of a slice.
  void publish(Exchange& exchange, bool is_first_step);
  void collect(Exchange& exchange) const;

 private:
  const core::ImageView& tables_;
  const Partition& partition_;
  const ShardImage& shard_;
  const Emulator& emulator_;
  uint32_t rank_;
  std::vector<uint32_t> travelling_;  // in this step
};

}  // namespace ranvier::mpi

// Collectives (sum, min, max and top-k) whose blocks of neurons span several ranks.
#pragma once

#include "mpi/emulator.hpp"
#include "mpi/exchange.hpp"
#include "mpi/shard_image.hpp"

namespace ranvier::mpi {

// How many phases of a step end in a collective that spans ranks.
uint32_t split_phases(const core::ImageView& tables, const Partition& partition);

// Every rank calls this after running `phase`. It reads the keys from the emulator, exchanges partial
// results, and writes the final ones back.
void combine_across(const core::ImageView& tables, const Partition& partition, const ShardImage& shard,
                    uint32_t phase, const Emulator& emulator, Exchange& exchange);

// Reads a variable by its number in the shard.
std::vector<int32_t> read_variable(const Emulator& emulator, const ShardImage& shard, uint32_t own_variable);

}  // namespace ranvier::mpi

// Builds one rank's shard of a network, as the image that support/shards.h describes.
#pragma once

#include "mpi/rows.hpp"

namespace ranvier::mpi {

struct ShardImage {
  // `local_rows` has the rank's rows of each connection, and is emptied.
  ShardImage(const core::ImageView& tables, const Partition& partition, uint32_t rank,
             std::vector<LocalRows>& local_rows);

  std::vector<uint64_t> bytes;
  std::vector<ranvier_local_range> ranges;
  core::ImageView image;
  // Each maps a number in the network to the number in this shard, or to none.
  std::vector<uint32_t> groups;
  std::vector<uint32_t> ghosts;
  std::vector<uint32_t> variables;
  std::vector<uint32_t> ghost_variables;  // of a group, as its ghost or a copy of an input holds them
  std::vector<uint32_t> connections;
};

}  // namespace ranvier::mpi

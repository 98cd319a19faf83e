// One rank's share of a network, as the image that abi/share.h describes.
#pragma once

#include "mpi/rows.hpp"

namespace ranvier::mpi {

struct Share {
  // `kept` has the rank's rows of each connection, and is emptied.
  Share(const core::ImageView& tables, const Division& division, uint32_t rank, std::vector<Kept>& kept);

  std::vector<uint64_t> bytes;
  std::vector<ranvier_local_range> portions;
  core::ImageView image;
  // By their numbers in the network: their numbers here, or none.
  std::vector<uint32_t> groups;
  std::vector<uint32_t> mirrors;
  std::vector<uint32_t> variables;
  std::vector<uint32_t> connections;
};

}  // namespace ranvier::mpi

// The metadata image, which rank 0 shows its host: every table of the network, with a core for each local
// range of a population, but no axons or SynMem.
#pragma once

#include "mpi/partition.hpp"

namespace ranvier::mpi {

struct MetadataImage {
  // `segments` has each rank's totals for each connection, and `hash` covers the shards' contents.
  MetadataImage(const core::ImageView& tables, const Partition& partition,
                const std::vector<std::vector<core::Segment>>& segments, uint64_t hash);

  [[nodiscard]] uint32_t rank_of(const core::Segment& segment) const {
    return image.cores[segment.core].chip;
  }
  [[nodiscard]] std::span<const core::Segment> segments_of(uint32_t connection) const {
    return core::slice(image.segments, image.connections[connection].segments);
  }

  std::vector<uint64_t> bytes;
  core::ImageView image;
};

}  // namespace ranvier::mpi

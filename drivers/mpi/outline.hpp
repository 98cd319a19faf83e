// The image that rank 0 shows its host: every table, with a core for each share of a population, and no
// synapse.
#pragma once

#include "mpi/division.hpp"

namespace ranvier::mpi {

struct Outline {
  // `segments` has each rank's totals for each connection, and `hash` stands for the shares' contents.
  Outline(const core::ImageView& tables, const Division& division,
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

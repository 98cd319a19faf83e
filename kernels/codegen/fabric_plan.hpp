// Which connections share the fabric that device/launch.hpp describes, and the shape of its ring and rows.
#pragma once

#include <map>

#include "codegen/fixed_weights.hpp"
#include "codegen/tiling.hpp"

namespace ranvier::kernels {

struct FabricPlan {
  // Chooses the connections.
  explicit FabricPlan(const ShardView& image);

  // Numbers the groups' spikes, its own sources' first, and sets all of `layout` but its offsets. A ring too
  // large to address gives up every connection.
  void lay_out(const ShardView& image, const Hardware& hardware, std::uint32_t workers,
               std::vector<device::Tiling>& groups);

  [[nodiscard]] bool holds(std::uint32_t connection) const { return weights.contains(connection); }
  [[nodiscard]] bool has_rows(std::uint32_t group) const { return outgoing.contains(group); }

  struct Factor {
    int end_id;  // it holds for the spikes below this number that no earlier one covers
    int value;
  };

  std::map<std::uint32_t, FixedWeights> weights;                 // by connection
  std::map<std::uint32_t, std::vector<std::uint32_t>> outgoing;  // connections, by source group
  std::map<std::uint32_t, std::uint32_t> places;  // by DA: where its lanes begin in a worker's part of a slot
  std::vector<Factor> factors;
  device::Fabric layout{.slots = 1, .team = 1, .depth = 1};
  std::uint64_t entries = 0;
  std::uint32_t entry_bytes = 4;
  std::uint32_t weight_shift = 0;
  std::uint32_t row_pieces = 1;

 private:
  bool shape_ring(const ShardView& image, const Hardware& hardware, std::uint32_t workers,
                  const std::vector<device::Tiling>& groups);
  void shape_entries(const ShardView& image, std::uint32_t workers,
                     const std::vector<device::Tiling>& groups);
  void size_teams(const ShardView& image, const std::vector<device::Tiling>& groups);
};

}  // namespace ranvier::kernels

// An image together with its local ranges.
#pragma once

#include "core/image_view.hpp"
#include "support/shard.hpp"

namespace ranvier::kernels {

struct ShardView : core::ImageView {
  ShardView(const core::ImageView& image, Shard shard = {})  // NOLINT(google-explicit-constructor)
      : core::ImageView(image), portions(shard.ranges) {}

  [[nodiscard]] ranvier_local_range portion(std::uint32_t group) const {
    return portions.empty() ? ranvier_local_range{RANVIER_LOCAL_RANGE, 0, groups[group].size}
                            : portions[group];
  }
  [[nodiscard]] bool is_late(std::uint32_t group) const {
    return portion(group).kind == RANVIER_DELAYED_GHOST;
  }
  [[nodiscard]] bool has_update_leg() const { return Shard{portions}.has(RANVIER_GHOST); }

  std::span<const ranvier_local_range> portions;
};

}  // namespace ranvier::kernels

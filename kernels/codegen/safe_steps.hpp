// State that is far from its limits cannot overflow for some steps, whatever spikes arrive. An engine then
// checks only in one step of so many, and there also looks whether the state is still that far.
#pragma once

#include <optional>
#include <vector>

#include "codegen/shard_view.hpp"

namespace ranvier::kernels {

struct SafeRegion {
  std::vector<std::uint32_t> loads;  // instructions of the update
  int bits;                          // if each of them gives a number of so many bits, with its sign,
  int steps;                         // no check fails in so many steps, counting this one
};

// Empty if the group's update has no checks, or if too few steps are safe.
std::optional<SafeRegion> find_safe_region(const ShardView& image, const core::Group& group);

// The greatest size of what a synapse delivers for a payload of 1.
std::int64_t greatest_weight(const ShardView& image, const core::Connection& connection);

inline bool has_checks(std::span<const core::Instruction> code) {
  for (const core::Instruction& instruction : code) {
    if (core::is_check(instruction.op)) return true;
  }
  return false;
}

}  // namespace ranvier::kernels

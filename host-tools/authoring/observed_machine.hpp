// The reference engine, in the state of a session, showing every value that its programs compute.
#pragma once

#include <ranvier/session.hpp>

#include "reference/machine.hpp"

namespace ranvier::authoring {

// One program, as it ran for one neuron, source or synapse.
struct Lane {
  [[nodiscard]] std::int32_t source() const { return block.source[index]; }
  [[nodiscard]] std::int32_t target() const { return block.target[index]; }
  [[nodiscard]] std::int32_t value(std::uint32_t instruction) const {
    return values[instruction * reference::lane_count + index];
  }

  const reference::Invocation& call;
  const reference::Block& block;
  const std::int32_t* values;
  std::uint32_t index;
};

// Runs the session, and shows the steps that follow the skipped ones.
void observe_steps(Session& session, std::uint64_t skipped, std::uint32_t steps, const Inputs& inputs,
                   std::function<void(const Lane&)> see);

}  // namespace ranvier::authoring

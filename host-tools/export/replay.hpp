// Records on the reference the steps that an exported self-test replays.
#pragma once

#include <ranvier/session.hpp>

#include "targets/c/export.hpp"

namespace ranvier::c_export {

constexpr std::uint64_t most_self_test_steps = 100'000;

// The session is new. `outputs` stand for its image's probes, in their order. Refuses a replay that would
// compare nothing.
kernels::c::Replay record_replay(Session& session, std::span<const kernels::c::Output> outputs,
                                 std::uint64_t steps, const Inputs& inputs);

}  // namespace ranvier::c_export

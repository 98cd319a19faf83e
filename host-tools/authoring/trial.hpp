// Networks and inputs on which to try a model that comes with none.
#pragma once

#include <ranvier/session.hpp>

namespace ranvier::authoring {

// Keys keep their defaults, and a required one gets small numbers within its range.
Network trial_network(const ranvier_model& model, const Plugins& plugins);

// Seeded spikes or reals for every input in a session's next steps.
Inputs random_inputs(const Session& session, std::uint64_t steps);

// The emulators' profile, with cores of so many neurons.
BoardProfile small_cores(std::uint64_t neurons);

}  // namespace ranvier::authoring

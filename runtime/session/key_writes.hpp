// Turns the numbers that a user sets for a live key into the contents of its variable and of its words.
#pragma once

#include <ranvier/session.hpp>

#include "image/live_keys.hpp"
#include "image/symbols.hpp"

namespace ranvier {

using VariableWrites = std::map<std::uint32_t, std::vector<std::int32_t>>;

// `values` has the shape of the rows, or is one number. Refuses them all unless the network can hold each.
// A NaN leaves its neuron as it is.
VariableWrites plan_key_write(const Session& session, const Symbol& symbol, core::Range rows,
                              const RealTensor& values);

// The doubles that floats or integers stand for: a float counts as its shortest decimal, so 0.4F is 0.4. A
// float that `held` has already becomes a NaN, so that to set what `get` gave changes nothing.
RealTensor as_meant(const Tensor& given, const Tensor& held);

}  // namespace ranvier

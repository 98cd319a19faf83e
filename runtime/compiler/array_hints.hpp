// Tells the reader of a text array file how many rows to expect, so that it can tell a header line from data.
#pragma once

#include <ranvier/network.hpp>

#include "support/delimited.hpp"

namespace ranvier::compiler {

// A connection's matrices have a row for each target, and its lists of synapses all have the same length. The
// hints keep references to `network` and `connection`.
TableHints connection_hints(const Network& network, const Declaration& connection, const Extents& target);

}  // namespace ranvier::compiler

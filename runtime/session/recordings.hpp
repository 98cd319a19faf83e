// Joins the records of a call's slices, as Session::step does, for a caller that uses Session::stream.
#pragma once

#include <ranvier/session.hpp>

namespace ranvier {

// Refuses a call of more records than a list can number.
void require_countable(const Probe& probe, std::uint64_t steps);
// `part` is of the slice that follows `whole`, and is spoilt.
void append(const Probe& probe, Recording& whole, Recording& part);

}  // namespace ranvier

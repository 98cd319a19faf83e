// The two forms of a network with live keys: the one that runs, and the one that identifies it to a
// checkpoint.
#pragma once

#include "compiler/programs.hpp"

namespace ranvier::compiler {

// Programs read their keys' variables, apart from those that can hold only one value.
Source with_live_keys(Source source, const Draft& draft);
// Keys and words take their fixed forms, so most become constants.
Source with_fixed_keys(Source source, const Draft& draft);

}  // namespace ranvier::compiler

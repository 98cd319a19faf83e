// The arguments of the commands that bring in a trained network.
#pragma once

#include "cli/arguments.hpp"

namespace ranvier::cli {

inline void add_nir_commands(Arguments& /*arguments*/) {}

}  // namespace ranvier::cli

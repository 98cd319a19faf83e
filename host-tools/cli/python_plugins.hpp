// Plugins in Python need an interpreter, so the command then runs inside one.
#pragma once

#include <span>

namespace ranvier::cli {

// If a plugin of the arguments or of RANVIER_PLUGIN_PATH is a .py file, this process becomes a Python that
// runs the same command with the package's copy of the program. Otherwise it returns.
void hand_over_to_python(std::span<char*> words);

}  // namespace ranvier::cli

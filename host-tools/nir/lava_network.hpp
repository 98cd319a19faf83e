// Builds a Ranvier network from the blocks of a lava-dl file.
#pragma once

#include <ranvier/nir.hpp>

#include "lava_blocks.hpp"

namespace ranvier::nir::lava {

// Also fills the report's ports, layers, connections and notes.
Network declare_model(const Model& model, const ImportOptions& options, Report& report);

}  // namespace ranvier::nir::lava

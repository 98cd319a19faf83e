// Distributed compilation: lets each MPI rank build a network's tables and generate only the rows that it
// needs.
#pragma once

#include "support/ranks.h"

#include <ranvier/network.hpp>

#include "compiler/declarations.hpp"
#include "compiler/wiring.hpp"

namespace ranvier::compiler {

// Serialises what another rank needs to declare the same network. Array files are named, not copied.
std::string write_recipe(const Network& network, const std::vector<std::filesystem::path>& plugin_paths,
                         const std::filesystem::path& home);

const ranvier_wirer& wirer();

// The first part of `compile`. A connection without synapses has a null wiring.
std::vector<std::unique_ptr<Wiring>> lay_out_synapses(Declared& declared, const BoardProfile& board,
                                                      const CompileOptions& options);

}  // namespace ranvier::compiler

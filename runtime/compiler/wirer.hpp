// The compiler's part in a network that ranks wire together: its tables, and any of its rows on request.
#pragma once

#include "support/ranks.h"

#include <ranvier/network.hpp>

#include "compiler/declarations.hpp"
#include "compiler/wiring.hpp"

namespace ranvier::compiler {

// All that another rank needs to declare the same network, but for the files that it names.
std::string write_recipe(const Network& network, const std::vector<std::filesystem::path>& plugin_paths,
                         const std::filesystem::path& home);

const ranvier_wirer& wirer();

// The first part of `compile`. A connection without synapses has a null wiring.
std::vector<std::unique_ptr<Wiring>> lay_out_synapses(Declared& declared, const BoardProfile& board,
                                                      const CompileOptions& options);

}  // namespace ranvier::compiler

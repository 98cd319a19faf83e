// Imports a NIR graph that is already in memory.
#pragma once

#include <ranvier/nir.hpp>

#include "hdf5_file.hpp"

namespace ranvier::nir {

// As `import_graph`, of what a NIR file would hold. Messages give `file` as its name.
Imported import_tree(Item root, const std::filesystem::path& file, const ImportOptions& options);

}  // namespace ranvier::nir

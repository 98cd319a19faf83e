// Imports the .net files of lava-dl onto the Loihi models. docs/guides/lava-dl.md is its guide.
#pragma once

#include <ranvier/nir.hpp>

#include "hdf5_file.hpp"

namespace ranvier::nir::lava {

bool is_net(const Item& root);
Imported import_net(const Item& root, const std::filesystem::path& file, const ImportOptions& options);

}  // namespace ranvier::nir::lava

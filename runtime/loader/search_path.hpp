// Where plugins and drivers are looked for.
#pragma once

#include <filesystem>
#include <vector>

namespace ranvier {

constexpr const char* plugin_path_variable = "RANVIER_PLUGIN_PATH";
constexpr const char* driver_path_variable = "RANVIER_DRIVER_PATH";

// The entries of an environment variable, which ':' separates. An empty entry is dropped, so that it cannot
// stand for the working folder.
std::vector<std::filesystem::path> paths_in_variable(const char* variable);

// Such a plugin is loaded only if a path names it: a folder's scripts are not run.
inline bool is_python_file(const std::filesystem::path& path) { return path.extension() == ".py"; }

// The library that a path names, or a folder's libraries in order of name. A missing path has none.
std::vector<std::filesystem::path> libraries_at(const std::filesystem::path& path);

}  // namespace ranvier

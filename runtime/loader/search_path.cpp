#include "loader/search_path.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace ranvier {

namespace fs = std::filesystem;

std::vector<fs::path> paths_in_variable(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream entries(value != nullptr ? value : "");
  std::vector<fs::path> paths;
  for (std::string path; std::getline(entries, path, ':');) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

std::vector<fs::path> libraries_at(const fs::path& path) {
  std::error_code absent;
  if (fs::is_regular_file(path, absent)) return {path};
  std::vector<fs::path> libraries;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, absent)) {
    if (entry.path().extension() == ".so") libraries.push_back(entry.path());
  }
  std::ranges::sort(libraries);
  return libraries;
}

}  // namespace ranvier

#include "loader/library.hpp"

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <ranvier/plugins.hpp>

#include "support/text.hpp"

namespace ranvier {

namespace fs = std::filesystem;

// Found as the library loads, since the path that it was loaded by may be relative.
static const fs::path own_folder = fs::canonical(boost::dll::this_line_location()).parent_path();

fs::path home_folder() { return own_folder; }

std::shared_ptr<void> load_entry(const fs::path& library, const char* symbol, std::uint32_t abi,
                                 std::uint32_t least_size) {
  struct Preamble {
    std::uint32_t abi;
    std::uint32_t size;
  };
  const auto loaded = std::make_shared<boost::dll::shared_library>();
  std::error_code failed;
  call_plugin([&] { loaded->load(fs::absolute(library), failed, boost::dll::load_mode::rtld_now); });
  if (failed) {
    const char* cause = dlerror();
    refuse("it cannot be loaded: {}", cause != nullptr ? cause : failed.message());
  }
  if (!loaded->has(symbol)) refuse("it does not export the symbol {}", symbol);
  auto& entry = loaded->get<Preamble>(symbol);
  if (entry.abi != abi) {
    refuse("it was built for ABI version {}, and this release has version {}", entry.abi, abi);
  }
  if (entry.size < least_size) {
    refuse("its entry has {} bytes, and needs at least {}", entry.size, least_size);
  }
  return {loaded, &entry};
}

std::vector<fs::path> libraries_in(const fs::path& folder) {
  std::vector<fs::path> libraries;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".so") libraries.push_back(entry.path());
  }
  std::ranges::sort(libraries);
  return libraries;
}

}  // namespace ranvier

#include "devices/driver_search.hpp"

#include <ranvier/abi/driver.h>

#include <map>
#include <set>

#include "loader/library.hpp"
#include "loader/search_path.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

struct SearchPlace {
  fs::path path;
  bool is_outside = true;
  bool holds_plugins = false;  // so a library there that is no driver is passed over in silence
};

std::vector<SearchPlace> search_places(const DeviceOptions& options) {
  std::vector<SearchPlace> places{{options.home / "drivers", false}};
  for (const fs::path& path : options.driver_paths) {
    std::error_code absent;
    if (!fs::exists(path, absent)) refuse("{}: this driver path does not exist", path.string());
    places.push_back({path});
  }
  for (const fs::path& path : paths_in_variable(driver_path_variable)) places.push_back({path});
  for (const fs::path& path : options.plugin_paths) places.push_back({path, true, true});
  for (const fs::path& path : paths_in_variable(plugin_path_variable)) places.push_back({path, true, true});
  return places;
}

// Says why an outside library cannot serve as a driver, or returns "".
std::string outside_refusal(const DriverLibrary& library) {
  try {
    try_loading(library.path);
  } catch (const InputError& error) {
    return error.what();
  }
  const std::string scheme = library.scheme();
  const bool can_be_named = scheme != "auto" && scheme.find(':') == std::string::npos;
  return can_be_named ? "" : "a driver cannot be called 'auto', or have a ':' in its name";
}

// A library that does not load at all may be a driver, so its cause is kept.
bool is_another_kind(const fs::path& library) {
  try {
    load_entry(library, driver_symbol, RANVIER_DRIVER_ABI, 0);
  } catch (const MissingEntry&) {
    return true;
  } catch (const InputError&) {
    return false;
  }
  return false;
}

// With a scheme, the search ends at its first library.
std::vector<DriverLibrary> search_drivers(const DeviceOptions& options, const std::string* scheme) {
  std::vector<DriverLibrary> found;
  std::set<fs::path> seen;
  std::map<std::string, fs::path> first_of_scheme;
  std::error_code absent;
  for (const SearchPlace& place : search_places(options)) {
    for (const fs::path& path : libraries_at(place.path)) {
      DriverLibrary library{path, ""};
      if (scheme != nullptr && library.scheme() != *scheme) continue;
      // A link gives a library a second scheme, so only the folder is resolved.
      if (!seen.insert(fs::weakly_canonical(fs::absolute(path).parent_path(), absent) / path.filename())
               .second)
        continue;
      if (place.is_outside) library.refusal = outside_refusal(library);
      if (place.holds_plugins && library.refusal.empty() && is_another_kind(path)) continue;
      if (const auto [first, is_new] = first_of_scheme.emplace(library.scheme(), path); !is_new)
        library.refusal = fmt::format("it is hidden by {}, which comes first", first->second.string());
      found.push_back(std::move(library));
      if (scheme != nullptr) return found;
    }
  }
  return found;
}

}  // namespace

std::vector<DriverLibrary> find_drivers(const DeviceOptions& options) {
  return search_drivers(options, nullptr);
}

std::optional<DriverLibrary> find_driver(const DeviceOptions& options, const std::string& scheme) {
  const std::vector<DriverLibrary> found = search_drivers(options, &scheme);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace ranvier

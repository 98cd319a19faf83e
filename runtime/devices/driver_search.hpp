// Finds drivers' libraries on the search path. The library SCHEME.so serves the devices SCHEME[:ADDRESS].
#pragma once

#include <optional>
#include <ranvier/device.hpp>

namespace ranvier {

struct DriverLibrary {
  std::filesystem::path path;
  std::string refusal;  // empty if it may be loaded

  [[nodiscard]] std::string scheme() const { return path.stem(); }
};

// In order of precedence: home/drivers, the driver paths and RANVIER_DRIVER_PATH, and then the libraries that
// are drivers in the plugin paths and RANVIER_PLUGIN_PATH. The first library of a scheme hides later ones.
std::vector<DriverLibrary> find_drivers(const DeviceOptions& options);

// The first library of one scheme. No library of another name is loaded. A scheme is only ever compared with
// the names of files that the search found, so it cannot lead to a file elsewhere.
std::optional<DriverLibrary> find_driver(const DeviceOptions& options, const std::string& scheme);

}  // namespace ranvier

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <ranvier/device.hpp>

#include "loader/driver.hpp"
#include "loader/library.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

namespace fs = std::filesystem;

// Naming one of these is no slip of the user's, even in a build that lacks its driver.
constexpr std::array standard_schemes{"ref", "cpu", "cuda", "mpi", "usb", "tcp", "serial"};

std::unique_ptr<Driver> open_named(const std::string& name, unsigned threads, const fs::path& folder) {
  const std::size_t colon = name.find(':');
  const std::string scheme = name.substr(0, colon);
  std::vector<std::string> schemes{"auto"};
  for (const fs::path& library : libraries_in(folder)) {
    if (schemes.emplace_back(library.stem()) != scheme) continue;
    auto driver = std::make_unique<Driver>(library);
    driver->open(colon == std::string::npos ? "" : name.substr(colon + 1), threads);
    return driver;
  }
  if (std::ranges::find(standard_schemes, scheme) == standard_schemes.end()) {
    refuse("there is no such device{}", suggestion(scheme, schemes));
  }
  throw DeviceError(fmt::format("this build has no {} driver in {}", scheme, folder.string()));
}

}  // namespace

std::vector<DeviceInfo> list_devices(const fs::path& home) {
  std::vector<DeviceInfo> devices;
  for (const fs::path& library : libraries_in(home / "drivers")) {
    try {
      std::ranges::move(Driver(library).list(), std::back_inserter(devices));
    } catch (const Error& error) {
      devices.push_back({library.stem(), error.what(), "", false});
    }
  }
  return devices;
}

Device::Device(const std::string& name, unsigned threads, const fs::path& home) {
  const auto candidates = name == "auto" ? std::vector<std::string>{"usb", "cuda", "cpu"} : std::vector{name};
  for (const std::string& candidate : candidates) {
    const std::string place = "device " + quote(candidate);
    try {
      driver_ = at_place(place, [&] { return open_named(candidate, threads, home / "drivers"); });
      return;
    } catch (const DeviceError& error) {
      const std::string message = fmt::format("{} is not available: {}", place, error.what());
      if (candidate == candidates.back()) throw DeviceError(message);
      spdlog::debug("{}", message);
    }
  }
}

Device::Device(Device&&) noexcept = default;
Device& Device::operator=(Device&&) noexcept = default;
Device::~Device() = default;

const DeviceInfo& Device::info() const { return driver_->info(); }

}  // namespace ranvier

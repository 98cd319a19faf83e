// Gives an emulator's engine the driver ABI. A driver defines the two functions below, and the adapter checks
// every image and argument before the engine sees it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine.hpp"

namespace ranvier::drivers {

struct Found {
  std::string name;
  std::string description;  // or why it cannot be used
  bool is_usable = true;
};

// An image that has been verified, and outlives its engine.
struct Load {
  const core::ImageView& image;
  Shard shard;
  std::function<void(const std::string&)> warn;
};

struct Emulator {
  Found found;
  std::function<std::unique_ptr<kernels::Engine>(const Load&)> load;
};

// Both throw InputError or DeviceError.
std::vector<Found> list_emulators();
Emulator open_emulator(const std::string& address, unsigned threads);

// For a driver with one device.
void require_no_address(const std::string& address);

}  // namespace ranvier::drivers

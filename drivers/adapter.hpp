// Gives an emulator's engine the driver ABI. A driver defines the two functions below, and the adapter checks
// every image and argument before the engine sees it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "targets/engine.hpp"

namespace ranvier::drivers {

struct Found {
  std::string name;
  std::string description;  // or why it cannot be used
  bool is_usable = true;
};

using Warn = std::function<void(const std::string&)>;

struct Emulator {
  Found found;
  std::function<std::unique_ptr<kernels::Engine>(const kernels::Load&, const Warn&)> load;
  std::uint32_t useful_members = 0;   // of a batch; 0 if it has no batches
  std::uint32_t multiprocessors = 0;  // these two are a GPU's
  std::uint32_t shared_bytes = 0;
};

// Both throw InputError or DeviceError.
std::vector<Found> list_emulators();
Emulator open_emulator(const std::string& address, unsigned threads);

// For a driver with one device.
void require_no_address(const std::string& address);

}  // namespace ranvier::drivers

#pragma once

#include <filesystem>
#include <memory>
#include <ranvier/plugins.hpp>
#include <string>
#include <vector>

namespace ranvier {

struct DeviceInfo {
  std::string name;
  std::string description;  // or why it is not available
  std::string profile;
  bool available = true;
};

std::vector<DeviceInfo> list_devices(const std::filesystem::path& home = program_folder());

class Driver;

// An open device, for one Session.
class Device {
 public:
  // "auto" takes a USB board, else CUDA, else the CPU. Any other name never falls back.
  // With 0 threads, the cpu device chooses by the size of the network.
  explicit Device(const std::string& name = "auto", unsigned threads = 0,
                  const std::filesystem::path& home = program_folder());
  Device(Device&&) noexcept;
  Device& operator=(Device&&) noexcept;
  ~Device();

  [[nodiscard]] const DeviceInfo& info() const;

 private:
  friend class Session;
  std::unique_ptr<Driver> driver_;
};

}  // namespace ranvier

// What every check of a driver works on, and how a check ends.
#pragma once

#include <functional>
#include <ranvier/device.hpp>
#include <ranvier/error.hpp>

#include "devices/driver.hpp"

namespace ranvier::conformance {

// The device lacks an opcode that a check needs, or has no room for its network.
class Skipped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `run` says what it covered. It throws Skipped, or an Error for the first fault.
struct Check {
  std::string name;
  std::function<std::string()> run;
};

class Subject {
 public:
  // Opens the device once, and refuses a board that is running on its own.
  Subject(std::string device_name, const DeviceOptions& device_options);

  // An emulator must run images of any profile, so it is also tried with populations split over many cores.
  [[nodiscard]] bool runs_any_profile() const { return !is_board && profile.name == "emulator"; }
  // Throws Skipped if the network does not fit the profile, or the device says that it cannot run the image.
  [[nodiscard]] Image compile(const Network& network, const BoardProfile& board) const;
  // The same for an image from elsewhere than the compiler.
  [[nodiscard]] Image fit(const std::function<Image(const BoardProfile&)>& make,
                          const BoardProfile& board) const;
  void require_support(const Image& image) const;
  // Calls `load`. A refusal becomes Skipped if the device has not claimed to know the image's version.
  void load(const Image& image, const std::function<void()>& load) const;

  std::string device;
  DeviceOptions options;
  Plugins plugins;
  DeviceInfo info;
  BoardProfile profile;
  bool is_board = false;
  ranvier_capabilities capabilities{};
};

}  // namespace ranvier::conformance

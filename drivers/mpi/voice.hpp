// A listener for calls across the ABIs, which turns their statuses back into exceptions.
#pragma once

#include <ranvier/abi/driver.h>

#include <ranvier/error.hpp>
#include <string>
#include <vector>

namespace ranvier::mpi {

struct Voice {
  Voice() = default;
  Voice(const Voice&) = delete;
  Voice& operator=(const Voice&) = delete;

  void check(std::int32_t status) const {
    if (status == RANVIER_BAD_INPUT) throw InputError(failure);
    if (status != RANVIER_OK) throw DeviceError(failure);
  }

  ranvier_listener listener{
      sizeof listener, this,
      [](void* self, std::uint32_t level, const char* message) {
        if (level == RANVIER_LOG_FAILURE) static_cast<Voice*>(self)->failure = message;
        if (level == RANVIER_LOG_WARNING) static_cast<Voice*>(self)->warnings.emplace_back(message);
      },
      [](void* self, const char*, const char*, const char*) { ++static_cast<Voice*>(self)->devices; },
      [](void*, const char*, double) {}};
  std::string failure;
  std::vector<std::string> warnings;
  std::uint32_t devices = 0;
};

}  // namespace ranvier::mpi

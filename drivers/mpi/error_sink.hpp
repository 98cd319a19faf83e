// A listener that collects the messages of a call through a C interface, and turns its status into an
// exception.
#pragma once

#include <ranvier/abi/driver.h>

#include <ranvier/error.hpp>
#include <string>
#include <vector>

namespace ranvier::mpi {

struct ErrorSink {
  ErrorSink() = default;
  ErrorSink(const ErrorSink&) = delete;
  ErrorSink& operator=(const ErrorSink&) = delete;

  void check(std::int32_t status) const {
    if (status == RANVIER_BAD_INPUT) throw InputError(failure);
    if (status != RANVIER_OK) throw DeviceError(failure);
  }

  ranvier_listener listener{
      sizeof listener, this,
      [](void* self, std::uint32_t level, const char* message) {
        if (level == RANVIER_LOG_FAILURE) static_cast<ErrorSink*>(self)->failure = message;
        if (level == RANVIER_LOG_WARNING) static_cast<ErrorSink*>(self)->warnings.emplace_back(message);
      },
      [](void* self, const char*, const char*, const char*) { ++static_cast<ErrorSink*>(self)->devices; },
      [](void*, const char*, double) {}};
  std::string failure;
  std::vector<std::string> warnings;
  std::uint32_t devices = 0;  // that the driver has reported
};

}  // namespace ranvier::mpi

// The exceptions that the runtime throws.
#pragma once

#include <stdexcept>

namespace ranvier {

// Every failure of the runtime. The message names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the caller gave is wrong. Nothing was changed.
class InputError : public Error {
 public:
  using Error::Error;
};

class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace ranvier

// Keeps exceptions from crossing the driver ABI.
#pragma once

#include <ranvier/abi/driver.h>

#include <new>
#include <ranvier/error.hpp>

namespace ranvier {

// Turns an exception into a message and a status, since none may cross the driver ABI.
template <class Action>
std::int32_t guarded(const ranvier_listener& listener, Action action) noexcept {
  try {
    action();
    return RANVIER_OK;
  } catch (const InputError& error) {
    listener.log(listener.context, RANVIER_LOG_FAILURE, error.what());
    return RANVIER_BAD_INPUT;
  } catch (const std::bad_alloc&) {
    listener.log(listener.context, RANVIER_LOG_FAILURE, "there is not enough memory");
  } catch (const std::exception& error) {
    listener.log(listener.context, RANVIER_LOG_FAILURE, error.what());
  }
  return RANVIER_DEVICE_FAILED;
}

}  // namespace ranvier

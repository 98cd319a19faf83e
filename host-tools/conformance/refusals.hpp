// The calls that a driver must refuse, each with RANVIER_BAD_INPUT and a message.
#pragma once

#include "conformance/lockstep.hpp"

namespace ranvier::conformance {

// Refuses a driver for which `call` succeeds, or fails in another way. `what` names the call.
void require_refusal(const std::string& what, const std::function<void()>& call);

// Bad arguments must also leave the device's state as it was. The image needs a uniform variable, and its
// first connection with indexed rows needs delays.
std::string check_bad_arguments(Lockstep& devices);
std::string check_bad_images(Lockstep& devices);

}  // namespace ranvier::conformance

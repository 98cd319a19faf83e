// Compares what an image needs with what a device says that it can run.
#pragma once

#include <ranvier/abi/capabilities.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace ranvier {

// What the devices of the first release run: images of version 1, which have no checks of overflow.
ranvier_capabilities version_1_capabilities();

struct Shortfall {
  std::string need;    // such as "the opcode DIV, which the population 'a' uses"
  std::string remedy;  // what the user can do about it
};

// The first thing that a verified image needs and the device lacks.
std::optional<Shortfall> find_shortfall(std::span<const std::byte> image, const ranvier_capabilities& device);

}  // namespace ranvier

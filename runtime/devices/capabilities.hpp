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

// What a device that states these may be offered. One that cannot tell judges versions and opcodes itself,
// but gets no feature, which it might run wrongly without noticing.
ranvier_capabilities assumed_capabilities(const ranvier_capabilities& stated);

struct Shortfall {
  std::string need;    // such as "the opcode DIV, which the population 'a' uses"
  std::string remedy;  // what the user can do about it
};

// The first thing that a verified image needs and the device lacks.
std::optional<Shortfall> find_shortfall(std::span<const std::byte> image, const ranvier_capabilities& device);

}  // namespace ranvier

// What the engines of this release can run, as the capabilities extension and the wire protocol report it.
#pragma once

#include <ranvier/abi/capabilities.h>

#include "core/format.hpp"

namespace ranvier::core {

inline ranvier_capabilities own_capabilities() {
  ranvier_capabilities all{image_version, RANVIER_ALL_FEATURES, {}};
  for (uint32_t op = 0; op < RANVIER_OPCODE_COUNT; ++op) ranvier_add_opcode(&all, op);
  return all;
}

// For the driver of an engine that runs every image.
inline constexpr ranvier_capabilities_extension own_capabilities_extension{
    sizeof(ranvier_capabilities_extension),
    [](ranvier_device* /*device*/, ranvier_capabilities* out) -> int32_t {
      *out = own_capabilities();
      return RANVIER_OK;
    }};

}  // namespace ranvier::core

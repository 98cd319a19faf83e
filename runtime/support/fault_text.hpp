// Turns the verifier's findings into messages.
#pragma once

#include <fmt/format.h>

#include "core/verifier.hpp"
#include "support/text.hpp"

namespace ranvier {

// The verifier's finding, with the name of the object at fault if that can be trusted to exist.
inline std::string fault_text(const core::Fault& fault, const core::ImageView& image) {
  using In = core::Fault::In;
  if (fault.in == In::core && fault.has_numbers) {
    return fmt::format("core {} has {} {}, and its board allows {}", fault.index, fault.found, fault.cause,
                       fault.allowed);
  }
  const auto named = [&](const char* kind, core::Range name) {
    return fmt::format(
        "{} {}: ", kind,
        core::lies_in(name, image.text) ? quote(image.name(name)) : std::to_string(fault.index));
  };
  std::string text;
  if (fault.in == In::group) text = named("population", image.groups[fault.index].name);
  if (fault.in == In::connection) text = named("connection", image.connections[fault.index].name);
  if (fault.in == In::core) text = fmt::format("core {}: ", fault.index);
  text += fault.cause;
  return fault.has_numbers ? fmt::format("{} ({} against {})", text, fault.found, fault.allowed) : text;
}

}  // namespace ranvier

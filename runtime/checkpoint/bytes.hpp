// A checkpoint's file, in memory.
#pragma once

#include <ranvier/checkpoint.hpp>

namespace ranvier {

std::string checkpoint_bytes(const Checkpoint& checkpoint);
// `origin` names the checkpoint in error messages.
Checkpoint checkpoint_from_bytes(std::string_view bytes, const std::string& origin);

}  // namespace ranvier

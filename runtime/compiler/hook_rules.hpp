// Holds a recorded program to the rules of its hook, with messages for the model's author. The verifier
// enforces the same rules on images, where no names or lines are at hand.
#pragma once

#include "core/image_view.hpp"

namespace ranvier::compiler {

// The object that a program belongs to, as far as it is built.
struct HookOwner {
  core::ImageView image;
  core::Range variables;
  core::Range source_variables;
  core::Range target_variables;
  core::Range fields;
  std::uint32_t addressing;
  std::uint32_t sources;  // within any slice
  std::uint32_t targets;
};

// Throws InputError with the line, the hook, the variable and a remedy.
void check_hook_rules(const ranvier_program& program, const HookOwner& owner);

}  // namespace ranvier::compiler

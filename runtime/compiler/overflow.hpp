// Applies a network's `overflow` to one program: adds checks, or makes its arithmetic saturate, or leaves it.
#pragma once

#include <functional>

#include "compiler/bounds.hpp"

namespace ranvier::compiler {

struct OverflowContext {
  Overflow overflow;
  bool keeps_dither;
  const Source& source;
  const Draft& draft;
  const Bounds& bounds;
  std::uint32_t index;                                           // of the group or the connection
  std::function<std::int32_t(const std::string&)> number_check;  // a check's number, from its message
};

// The result has no annotation, such as FIT. A TAKE whose unused operand b is 1 takes that DA's carries.
std::vector<core::Instruction> apply_overflow(const Program& program, const OverflowContext& context);

}  // namespace ranvier::compiler

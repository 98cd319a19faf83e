// An image that no plugin would write: it applies each opcode to every pair of some extreme operands.
#pragma once

#include <ranvier/abi/capabilities.h>

#include <ranvier/image.hpp>

namespace ranvier::conformance {

// Each result goes to a variable that is named after its opcode. Opcodes that `device` lacks are left out.
// Throws InputError if the image does not fit the board.
Image opcode_image(const BoardProfile& board, const ranvier_capabilities& device);

// Such as " (a = -1, b = 32, c = 0)".
std::string operands_text(std::uint32_t lane);

}  // namespace ranvier::conformance

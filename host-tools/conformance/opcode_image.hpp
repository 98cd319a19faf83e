// Images that no plugin would write: they apply each opcode to every pair of some extreme operands.
#pragma once

#include <ranvier/abi/capabilities.h>

#include <map>
#include <ranvier/image.hpp>

namespace ranvier::conformance {

// Each result goes to a variable that is named after its opcode.
struct OpcodeImage {
  Image image;
  std::uint32_t first_pair = 0;                 // of operands, which lane 0 has
  std::map<std::uint32_t, int> operand_counts;  // of the variables that depend on their own lane's operands

  // Such as " (a = -1, b = 32)", or nothing if the operands do not explain the variable.
  [[nodiscard]] std::string operands_text(std::uint32_t variable, std::uint32_t lane) const;
};

// One image, or several if the board has too few neurons for all pairs. Opcodes that `device` lacks are left
// out. Throws InputError if not even four neurons fit the board.
std::vector<OpcodeImage> opcode_images(const BoardProfile& board, const ranvier_capabilities& device);

}  // namespace ranvier::conformance

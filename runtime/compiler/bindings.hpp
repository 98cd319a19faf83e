// The keys that bind a network to a board's pins and serial stream, and `keep_every`.
#pragma once

#include <ranvier/board.hpp>
#include <ranvier/network.hpp>

#include "compiler/draft.hpp"

namespace ranvier::compiler {

// Checks them, against the board too if it is a microcontroller, and appends them to a draft whose variables
// have their final numbers.
void add_bindings(const Network& network, const BoardProfile& board, Draft& draft);

}  // namespace ranvier::compiler

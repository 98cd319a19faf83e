// The requests that work on the loaded image.
#pragma once

#include "server/board.hpp"
#include "server/exchange.hpp"

namespace ranvier::board {

Result serve_image_call(wire::Op op, Call& call, Board& board, Platform& platform);

}  // namespace ranvier::board

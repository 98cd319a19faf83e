// From a command's options to a session that is ready to step.
#pragma once

#include "cli/commands.hpp"

namespace ranvier::cli {

struct Launched {
  Session session;
  Inputs inputs;
  std::string origin;  // the network, or the board that holds it
};

// Everything is checked before anything displaces what a board holds.
Launched launch(const Options& options, Progress& progress);

}  // namespace ranvier::cli

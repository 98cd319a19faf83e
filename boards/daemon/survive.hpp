// Keeps the failure of one link from ending the daemon.
#pragma once

#include <spdlog/spdlog.h>

#include "remote/transport.hpp"

namespace ranvier::board {

// Runs the work of one link, and logs what it throws.
template <class Action>
void survive(Action action) {
  try {
    action();
  } catch (const remote::LinkLost& lost) {
    spdlog::debug("a link ended: {}", lost.what());
  } catch (const std::exception& error) {
    spdlog::warn("a host was turned away: {}", error.what());
  }
}

}  // namespace ranvier::board

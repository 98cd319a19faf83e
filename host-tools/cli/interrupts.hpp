#pragma once

#include <atomic>
#include <csignal>

namespace ranvier::cli {

inline std::atomic<int> caught_signal = 0;

// The first signal asks the command to end in good order. A second one ends the program.
inline void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace ranvier::cli

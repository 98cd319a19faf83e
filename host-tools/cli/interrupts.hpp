// Signal handling that lets a command save its results before it exits.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace ranvier::cli {

inline std::atomic<int> caught_signal = 0;

// The first signal asks the command to shut down cleanly, and a later SIGINT or SIGTERM kills the program. A
// repeat within half a second is ignored, since `timeout`, Slurm and mpirun deliver one request twice.
inline void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    static std::atomic<std::int64_t> first_ms = 0;
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    const std::int64_t now_ms = std::int64_t{time.tv_sec} * 1000 + time.tv_nsec / 1'000'000;
    if (std::int64_t first = 0; first_ms.compare_exchange_strong(first, now_ms)) {
      caught_signal = signal;
    } else if ((signal == SIGINT || signal == SIGTERM) && now_ms - first > 500) {
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    }
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // A closed terminal, a limit on processor time, and a scheduler's warnings. nohup's choice is respected.
  for (const int signal : {SIGHUP, SIGXCPU, SIGUSR1, SIGUSR2}) {
    struct sigaction present{};
    sigaction(signal, nullptr, &present);
    if (present.sa_handler == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}

}  // namespace ranvier::cli

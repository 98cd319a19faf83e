// A device or a session, which Python's threads use in turn and may close.
#pragma once

#include <mutex>

#include "python/bindings.hpp"
#include "support/text.hpp"

namespace ranvier::python {

template <class T>
class InTurns {
 public:
  InTurns(const char* noun, T held) : noun_(noun), held_(std::move(held)) {}

  // Runs action(T&) without the GIL. It may come between two slices of another call's run.
  template <class Action>
  auto use(Action action) {
    const nb::gil_scoped_release unlocked;
    const std::lock_guard turn(*this);
    if (!held_) refuse("the {} is closed", noun_);
    return action(*held_);
  }

  // As `use`, for an action that must not come in the middle of a run.
  template <class Action>
  auto use_alone(Action action) {
    return use([&](T& held) {
      require_idle();
      is_busy_ = true;
      const std::unique_ptr<bool, void (*)(bool*)> done(&is_busy_, [](bool* flag) { *flag = false; });
      return action(held);
    });
  }

  // [within use_alone] Lets other threads and signal handlers have their turn. Returns what a handler raised.
  std::exception_ptr pause() {
    std::exception_ptr raised;
    unlock();
    try {
      heed_signals();
    } catch (...) {
      raised = std::current_exception();
    }
    lock();
    return raised;
  }

  // Closes the device or session, and hands it over if it was open. [without the GIL]
  std::optional<T> take() {
    const std::lock_guard turn(*this);
    require_idle();
    return std::exchange(held_, std::nullopt);
  }

  // A fair lock: a waiting thread holds `queue_`, so a run that unlocks cannot lock again before it.
  void lock() {
    const std::lock_guard waiting(queue_);
    turn_.lock();
  }
  void unlock() { turn_.unlock(); }

 private:
  void require_idle() const {
    if (is_busy_) refuse("the {} is in the middle of a run, during which it can only be read and set", noun_);
  }

  const char* noun_;
  std::optional<T> held_;
  std::mutex queue_;
  std::mutex turn_;
  bool is_busy_ = false;
};

}  // namespace ranvier::python

// A device or a session, which Python's threads use in turn and may close.
#pragma once

#include <unistd.h>

#include <mutex>

#include "python/bindings.hpp"
#include "support/text.hpp"

namespace ranvier::python {

class Turns {
 public:
  explicit Turns(const char* noun) : noun_(noun) {}

  // [within use_alone] Lets other threads have their turn during `action`. Returns what that has thrown.
  template <class Action>
  std::exception_ptr pause(Action action) {
    std::exception_ptr raised;
    unlock();
    try {
      action();
    } catch (...) {
      raised = std::current_exception();
    }
    lock();
    return raised;
  }

  // [without the GIL] Runs `action` in a turn, unless that would be in the middle of a run.
  template <class Action>
  bool if_idle(Action action) {
    const std::lock_guard turn(*this);
    if (!is_busy_) action();
    return !is_busy_;
  }

  // [in turn] How often Python has used it.
  [[nodiscard]] std::uint64_t uses() const { return uses_; }

  // A fair lock: a waiting thread holds `queue_`, so a run that unlocks cannot lock again before it.
  void lock() {
    const std::lock_guard waiting(queue_);
    turn_.lock();
  }
  void unlock() { turn_.unlock(); }

 protected:
  // The child of a fork has none of the threads, and shares the links with its parent. So it may neither use
  // nor close what it has inherited.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

  void require_idle() const {
    if (is_busy_) refuse("the {} is in the middle of a run, during which it can only be read and set", noun_);
  }

  const char* noun_;
  bool is_busy_ = false;
  std::uint64_t uses_ = 0;

 private:
  pid_t process_ = getpid();
  std::mutex queue_;
  std::mutex turn_;
};

template <class T>
class InTurns : public Turns {
 public:
  InTurns(const char* noun, T held) : Turns(noun), held_(std::make_unique<T>(std::move(held))) {}
  InTurns(const InTurns&) = delete;
  InTurns& operator=(const InTurns&) = delete;
  ~InTurns() {
    if (is_inherited()) std::ignore = held_.release();
  }

  // Runs action(T&) without the GIL. It may come between two slices of another call's run.
  template <class Action>
  auto use(Action action) {
    if (is_inherited()) refuse("the {} was opened before this process was forked; open another here", noun_);
    const nb::gil_scoped_release unlocked;
    const std::lock_guard turn(*this);
    if (!held_) refuse("the {} is closed", noun_);
    ++uses_;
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

  // Closes the device or session, and hands it over if it was open. [without the GIL]
  std::optional<T> take() {
    if (is_inherited()) return std::nullopt;
    const std::lock_guard turn(*this);
    require_idle();
    const std::unique_ptr<T> held = std::move(held_);
    return held ? std::optional(std::move(*held)) : std::nullopt;
  }

 private:
  std::unique_ptr<T> held_;
};

}  // namespace ranvier::python

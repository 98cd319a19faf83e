// A thread pool whose members all run at once. Every piece of parallel work starts its threads here.
#pragma once

#include <pthread.h>

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace ranvier {

// The threads stay between calls and spin for a moment before they sleep, so a call that follows another
// wakes them in about a microsecond. One thread at a time may use a pool.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() {
    forget_threads_after_fork();
    job_ = nullptr;
    for (const auto& worker : workers_) worker->wake();
  }

  // Calls job(0) on this thread and job(1..members-1) on a thread each, so members may wait for each other.
  // A thread that cannot be started throws before any member runs. If members throw, the exception of the
  // lowest comes out, once all have returned.
  void run(unsigned members, const std::function<void(int)>& job) {
    const unsigned helpers = members > 0 ? members - 1 : 0;
    forget_threads_after_fork();
    grow_to(helpers);
    job_ = &job;
    running_ = helpers;
    for (unsigned i = 0; i < helpers; ++i) workers_[i]->wake();
    std::exception_ptr failure = call(0);
    for (unsigned left = running_; left != 0; left = running_) await_change(running_, left);
    for (unsigned i = 0; i < helpers; ++i) {
      if (!workers_[i]->failure) continue;
      if (!failure) failure = workers_[i]->failure;
      workers_[i]->failure = nullptr;
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  // Each worker spins on a cache line of its own.
  struct alignas(64) Worker {
    void wake() {
      ++round;
      round.notify_one();
    }
    std::atomic<unsigned> round = 0;
    std::exception_ptr failure;
    std::jthread thread;
  };

  static void await_change(const std::atomic<unsigned>& number, unsigned old) {
    for (int spins = 0; spins < 1 << 15 && number == old; ++spins) {
    }
    number.wait(old);
  }

  // Counts the calls of fork() that led to this process. It costs less than getpid(), a system call.
  static unsigned fork_depth() {
    static unsigned depth = 0;
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
    return depth;
  }

  // The child of a fork() has none of its parent's threads, so it can neither wake nor join them.
  void forget_threads_after_fork() {
    if (std::exchange(fork_depth_, fork_depth()) == fork_depth()) return;
    for (auto& worker : workers_) std::ignore = worker.release();
    workers_.clear();
  }

  void grow_to(unsigned helpers) {
    workers_.reserve(helpers);
    while (workers_.size() < helpers) {
      auto worker = std::make_unique<Worker>();
      worker->thread = std::jthread(
          [this, &self = *worker, member = static_cast<int>(workers_.size() + 1)] { serve(self, member); });
      workers_.push_back(std::move(worker));
    }
  }

  std::exception_ptr call(int member) const {
    try {
      (*job_)(member);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  void serve(Worker& self, int member) {
    for (unsigned round = 0;; ++round) {
      await_change(self.round, round);
      if (job_ == nullptr) return;
      if (auto failure = call(member)) self.failure = std::move(failure);
      if (--running_ == 0) running_.notify_one();
    }
  }

  const std::function<void(int)>* job_ = nullptr;  // null tells the workers to end
  std::atomic<unsigned> running_ = 0;
  unsigned fork_depth_ = fork_depth();
  std::vector<std::unique_ptr<Worker>> workers_;  // last, so that they are joined first
};

}  // namespace ranvier

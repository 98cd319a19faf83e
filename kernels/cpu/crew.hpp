// Threads that stay between jobs, for work that comes in pieces shorter than a thread takes to start.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace ranvier::kernels {

class Crew {
 public:
  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { announce(nullptr); }

  // Calls job(0) on this thread, and job(1..members-1) on the others. A crew never shrinks.
  void run(unsigned members, const std::function<void(int)>& job) {
    while (helpers_.size() + 1 < members) {
      helpers_.emplace_back(&Crew::serve, this, static_cast<int>(helpers_.size() + 1), round_.load());
    }
    busy_ = members - 1;
    announce(&job);
    job(0);
    for (unsigned left = busy_; left != 0; left = busy_) await_change(busy_, left);
  }

 private:
  static void await_change(const std::atomic<unsigned>& number, unsigned old) {
    for (int spins = 0; spins < 1 << 15 && number == old; ++spins) {
    }
    number.wait(old);
  }

  void announce(const std::function<void(int)>* job) {
    job_ = job;
    ++round_;
    round_.notify_all();
  }

  void serve(int id, unsigned round) {
    for (await_change(round_, round); job_ != nullptr; await_change(round_, ++round)) {
      (*job_)(id);
      if (--busy_ == 0) busy_.notify_one();
    }
  }

  const std::function<void(int)>* job_ = nullptr;
  std::atomic<unsigned> round_ = 0;
  std::atomic<unsigned> busy_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace ranvier::kernels

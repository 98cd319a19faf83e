// This process's place among the ranks, from joining them until the program of rank 0 ends.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "mpi/member.hpp"

namespace ranvier::mpi {

class Job {
 public:
  // Only on rank 0 does it return.
  static void join(const ranvier_wirer& wirer);
  // Throws DeviceError unless this process has joined, and not yet left.
  static Job& current();

  explicit Job(const ranvier_wirer& wirer) : wirer_(wirer) {}

  [[nodiscard]] uint32_t ranks() const { return links_.world.size(); }
  uint64_t new_device() { return ++devices_; }
  // Rank 0's own.
  Member& member(uint64_t device);

  // Sends the ranks their requests, answers that of rank 0, and returns what each found, by rank. Throws the
  // failure of the lowest rank that has a cause.
  using Requests = std::map<uint32_t, std::string_view>;
  std::map<uint32_t, std::string> ask(uint64_t device, Ask what, const Requests& requests,
                                      const ranvier_listener& listener);
  std::map<uint32_t, std::string> ask_all(uint64_t device, Ask what, std::string_view request,
                                          const ranvier_listener& listener);

 private:
  static int leave(MPI_Comm self, int key, void* value, void* extra);
  void serve();
  std::string answer(uint64_t device, Ask what, std::string_view request);

  std::recursive_mutex turn_;  // devices may belong to different threads
  ranvier_wirer wirer_;
  Links links_;
  std::map<uint64_t, Member> members_;
  std::atomic<uint64_t> devices_ = 0;
};

}  // namespace ranvier::mpi

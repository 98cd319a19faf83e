// The MPI job as this process sees it: starts and ends MPI, and carries rank 0's requests to the other ranks.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "mpi/rank_server.hpp"

namespace ranvier::mpi {

class Job {
 public:
  // Returns on rank 0. Every other rank serves requests here until rank 0's program ends, and then exits.
  static void join(const ranvier_wirer& wirer);
  // Throws DeviceError unless this process has joined, and not yet left.
  static Job& current();

  explicit Job(const ranvier_wirer& wirer) : wirer_(wirer) {}

  [[nodiscard]] uint32_t ranks() const { return links_.world.size(); }
  uint64_t new_device() { return ++devices_; }
  // This process's server for a device.
  RankServer& server(uint64_t device);

  // Sends the ranks their requests, serves rank 0's request in place, and returns the answers by rank. Throws
  // the failure of the lowest rank that has a cause.
  using Requests = std::map<uint32_t, std::string_view>;
  std::map<uint32_t, std::string> ask(uint64_t device, RequestKind what, const Requests& requests,
                                      const ranvier_listener& listener);
  std::map<uint32_t, std::string> ask_all(uint64_t device, RequestKind what, std::string_view request,
                                          const ranvier_listener& listener);

 private:
  static int leave(MPI_Comm self, int key, void* value, void* extra);
  void serve();
  std::string answer(uint64_t device, RequestKind what, std::string_view request);

  std::recursive_mutex mutex_;  // devices may belong to different threads
  ranvier_wirer wirer_;
  Links links_;
  std::map<uint64_t, RankServer> servers_;
  std::atomic<uint64_t> devices_ = 0;
};

}  // namespace ranvier::mpi

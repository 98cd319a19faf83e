// The MPI communicator, with its shared-memory window. Waits spin briefly and then sleep.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace ranvier::mpi {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

// Thrown on every rank when any rank has failed. Only the ranks that failed have a cause.
struct JointFailure {
  std::exception_ptr cause;
};

class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] uint32_t rank() const { return rank_; }
  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] uint32_t rank_on_host() const { return rank_on_host_; }
  [[nodiscard]] MPI_Comm ranks() const { return ranks_; }
  // A rank's part of the shared-memory window. It is empty unless all ranks have one host.
  [[nodiscard]] std::span<uint64_t> shm_area(uint32_t rank) const;

  void await(const std::function<bool()>& is_done) const;
  void await(std::span<MPI_Request> requests) const;

  // The message must last until its requests are done.
  void send(uint32_t to, std::string_view message, std::vector<MPI_Request>& requests) const;
  [[nodiscard]] std::string receive(uint32_t from) const;

  // These two are collective: every rank must call them.
  void all_reduce_sum(std::span<uint64_t> numbers) const;
  // Runs `work` on each rank, and throws JointFailure on all of them if it throws on any.
  void run_jointly(const std::function<void()>& work) const;

  // Ends the job, for a failure that cannot be reported because the other ranks are blocked on this one.
  [[noreturn]] void abort(const char* cause) const;

 private:
  void share_memory();

  bool is_oversubscribed_ = false;  // the host has more ranks than processors
  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Win window_ = MPI_WIN_NULL;
  uint64_t* shm_ = nullptr;
  uint32_t rank_ = 0;
  uint32_t size_ = 1;
  uint32_t rank_on_host_ = 0;
};

}  // namespace ranvier::mpi

// The ranks of the job, and the messages between them. No call here keeps a processor busy for long.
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

// What every rank throws when some failed. It has a cause on those that did.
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
  // A few words of each rank that all can read, if they have one host. Otherwise it is empty.
  [[nodiscard]] std::span<uint64_t> board_of(uint32_t rank) const;

  void await(const std::function<bool()>& is_done) const;
  void await(std::span<MPI_Request> requests) const;

  // The message must last until its requests are done.
  void send(uint32_t to, std::string_view message, std::vector<MPI_Request>& requests) const;
  [[nodiscard]] std::string receive(uint32_t from) const;

  // Every rank makes the remaining calls together.
  void add_up(std::span<uint64_t> numbers) const;
  // Runs a rank's own part of some work, and throws JointFailure if that throws on any.
  void agree(const std::function<void()>& work) const;

  // For a failure that the others cannot be told of, since they wait for this rank.
  [[noreturn]] void abort(const char* cause) const;

 private:
  void share_memory();

  bool is_crowded_ = false;  // the host has more ranks than processors
  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Win window_ = MPI_WIN_NULL;
  uint64_t* boards_ = nullptr;
  uint32_t rank_ = 0;
  uint32_t size_ = 1;
  uint32_t rank_on_host_ = 0;
};

}  // namespace ranvier::mpi

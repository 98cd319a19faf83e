// Bruck's all-gather of lists of any length, in log2(ranks) rounds of one message. Open MPI's MPI_Iallgather
// is not used because it sends a message to every rank, and must know the lengths beforehand.
#pragma once

#include "mpi/world.hpp"

namespace ranvier::mpi {

class AllGather {
 public:
  AllGather(const World& world, int tag) : world_(world), tag_(tag) {}

  void start(std::span<const uint64_t> words);
  // Makes progress without blocking, and returns whether every list has arrived.
  bool advance();
  // Once `advance` is true: sets the list of each rank that gave any words. The lists last until the next
  // `start`.
  void get_lists(std::span<std::span<const uint64_t>> lists) const;

 private:
  void send();

  const World& world_;
  int tag_;
  // A count and its words for each of `gathered_` ranks, from this one upward.
  std::vector<uint64_t> held_;
  uint32_t gathered_ = 1;
  std::vector<uint64_t> incoming_;  // empty until this round's receive has begun
  std::array<MPI_Request, 2> requests_{MPI_REQUEST_NULL, MPI_REQUEST_NULL};  // to send, and to receive
};

}  // namespace ranvier::mpi

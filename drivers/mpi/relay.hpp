// Gives every rank the words of each, in log2(ranks) rounds of one message (Bruck's all-gather). Open MPI's
// MPI_Iallgather sends a message to every rank, and must know the counts beforehand.
#pragma once

#include "mpi/world.hpp"

namespace ranvier::mpi {

class Relay {
 public:
  Relay(const World& world, int tag) : world_(world), tag_(tag) {}

  void start(std::span<const uint64_t> words);
  // Does what it can without waiting, and returns whether all has come.
  bool advance();
  // Then, replaces the list of each rank that gave any words. They last until the next start.
  void hand_out(std::span<std::span<const uint64_t>> lists) const;

 private:
  void send();

  const World& world_;
  int tag_;
  // A count and its words for each of `reach_` ranks, from this one upward.
  std::vector<uint64_t> held_;
  uint32_t reach_ = 1;
  std::vector<uint64_t> incoming_;                                           // empty until it is asked for
  std::array<MPI_Request, 2> requests_{MPI_REQUEST_NULL, MPI_REQUEST_NULL};  // to send, and to receive
};

}  // namespace ranvier::mpi

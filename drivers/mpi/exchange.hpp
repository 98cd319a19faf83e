// Gives every rank the few words that each has posted. A rank may compute between posting and collecting.
#pragma once

#include "mpi/world.hpp"

namespace ranvier::mpi {

class Exchange {
 public:
  // Exchanges that may be under way at once each take a half of the ranks' boards.
  Exchange(const World& world, uint32_t half);

  void post(std::span<const uint64_t> words);
  // Lets MPI move a posted exchange along.
  void nudge();
  // The words of each rank, which last until the next post.
  std::span<const std::span<const uint64_t>> collect();

 private:
  [[nodiscard]] std::span<uint64_t> slot_of(uint32_t rank) const;
  void collect_overflow();

  const World& world_;
  uint32_t half_;
  bool is_in_memory_;
  uint32_t round_ = 0;
  std::size_t slot_words_;  // the same on every rank. A slot's first word has the round and the count
  std::vector<uint64_t> own_;
  std::vector<uint64_t> slots_;  // unless they lie on the boards
  std::vector<uint64_t> overflow_;
  std::vector<int> counts_;
  std::vector<std::span<const uint64_t>> collected_;
  std::array<MPI_Request, 1> request_{MPI_REQUEST_NULL};
};

}  // namespace ranvier::mpi

// Gives every rank the few words that each has posted. A rank may compute between posting and collecting.
#pragma once

#include "mpi/relay.hpp"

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
  void read_slots();

  const World& world_;
  uint32_t half_;
  uint32_t round_ = 0;
  // 0 if there are no boards. A slot's first word has the round and the count.
  std::size_t slot_words_;
  Relay relay_;  // for the words that do not fit a slot
  bool is_relaying_ = false;
  std::vector<std::span<const uint64_t>> collected_;
};

}  // namespace ranvier::mpi

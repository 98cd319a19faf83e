// A non-blocking all-gather of short lists of words: through shared memory if all ranks have one host and the
// lists fit, and otherwise by messages. A rank may compute between `publish` and `collect`.
#pragma once

#include "mpi/all_gather.hpp"

namespace ranvier::mpi {

class Exchange {
 public:
  // Two exchanges may be under way at once. `half`, 0 or 1, chooses this one's part of the shared memory.
  Exchange(const World& world, uint32_t half);

  void publish(std::span<const uint64_t> words);
  // MPI moves messages only inside its calls, so a rank that computes calls this now and then.
  void make_progress();
  // The words of each rank, which last until the next `publish`.
  std::span<const std::span<const uint64_t>> collect();

 private:
  [[nodiscard]] std::span<uint64_t> shm_slot(uint32_t rank) const;
  void read_slots();

  const World& world_;
  uint32_t half_;
  uint32_t round_ = 0;
  // 0 without shared memory. A slot's first word has the round and the count.
  std::size_t slot_words_;
  AllGather all_gather_;  // for the words that do not fit a slot
  bool uses_messages_ = false;
  std::vector<std::span<const uint64_t>> collected_;
};

}  // namespace ranvier::mpi

#include "mpi/exchange.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace ranvier::mpi {

Exchange::Exchange(const World& world, uint32_t half)
    : world_(world),
      half_(half),
      slot_words_(world.shm_area(0).size() / 4),
      all_gather_(world, static_cast<int>(1 + half)),
      collected_(world.size()) {}

// Double buffering is enough: no rank can publish twice while another still reads the earlier round.
std::span<uint64_t> Exchange::shm_slot(uint32_t rank) const {
  return world_.shm_area(rank).subspan((2 * half_ + round_ % 2) * slot_words_, slot_words_);
}

void Exchange::publish(std::span<const uint64_t> words) {
  uses_messages_ = words.size() >= slot_words_;
  if (uses_messages_) all_gather_.start(words);
  if (slot_words_ == 0) return;
  ++round_;
  const std::span<uint64_t> slot = shm_slot(world_.rank());
  if (!uses_messages_) std::ranges::copy(words, slot.begin() + 1);
  std::atomic_ref(slot[0]).store(uint64_t{round_} << 32 | std::min(words.size(), slot_words_),
                                 std::memory_order_release);
}

void Exchange::make_progress() {
  if (uses_messages_) all_gather_.advance();
}

std::span<const std::span<const uint64_t>> Exchange::collect() {
  std::ranges::fill(collected_, std::span<const uint64_t>());
  if (slot_words_ != 0) read_slots();
  if (uses_messages_) {
    world_.await([&] { return all_gather_.advance(); });
    all_gather_.get_lists(collected_);
  }
  return collected_;
}

void Exchange::read_slots() {
  for (uint32_t rank = 0; rank < world_.size(); ++rank) __builtin_prefetch(shm_slot(rank).data());
  for (uint32_t rank = 0; rank < world_.size(); ++rank) {
    const std::span<uint64_t> slot = shm_slot(rank);
    const auto has_come = [&] {
      return std::atomic_ref(slot[0]).load(std::memory_order_acquire) >> 32 == round_;
    };
    if (!has_come()) world_.await(has_come);
    if (const auto count = static_cast<uint32_t>(slot[0]); count < slot_words_) {
      collected_[rank] = slot.subspan(1, count);
    } else if (!std::exchange(uses_messages_, true)) {
      all_gather_.start({});
    }
  }
}

}  // namespace ranvier::mpi

#include "mpi/exchange.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace ranvier::mpi {

Exchange::Exchange(const World& world, uint32_t half)
    : world_(world),
      half_(half),
      slot_words_(world.board_of(0).size() / 4),
      relay_(world, static_cast<int>(1 + half)),
      collected_(world.size()) {}

// No rank can post twice while another still reads, so a board needs only two slots for an exchange.
std::span<uint64_t> Exchange::slot_of(uint32_t rank) const {
  return world_.board_of(rank).subspan((2 * half_ + round_ % 2) * slot_words_, slot_words_);
}

void Exchange::post(std::span<const uint64_t> words) {
  is_relaying_ = words.size() >= slot_words_;
  if (is_relaying_) relay_.start(words);
  if (slot_words_ == 0) return;
  ++round_;
  const std::span<uint64_t> slot = slot_of(world_.rank());
  if (!is_relaying_) std::ranges::copy(words, slot.begin() + 1);
  std::atomic_ref(slot[0]).store(uint64_t{round_} << 32 | std::min(words.size(), slot_words_),
                                 std::memory_order_release);
}

void Exchange::nudge() {
  if (is_relaying_) relay_.advance();
}

std::span<const std::span<const uint64_t>> Exchange::collect() {
  std::ranges::fill(collected_, std::span<const uint64_t>());
  if (slot_words_ != 0) read_slots();
  if (is_relaying_) {
    world_.await([&] { return relay_.advance(); });
    relay_.hand_out(collected_);
  }
  return collected_;
}

void Exchange::read_slots() {
  for (uint32_t rank = 0; rank < world_.size(); ++rank) __builtin_prefetch(slot_of(rank).data());
  for (uint32_t rank = 0; rank < world_.size(); ++rank) {
    const std::span<uint64_t> slot = slot_of(rank);
    const auto has_come = [&] {
      return std::atomic_ref(slot[0]).load(std::memory_order_acquire) >> 32 == round_;
    };
    if (!has_come()) world_.await(has_come);
    if (const auto count = static_cast<uint32_t>(slot[0]); count < slot_words_) {
      collected_[rank] = slot.subspan(1, count);
    } else if (!std::exchange(is_relaying_, true)) {
      relay_.start({});
    }
  }
}

}  // namespace ranvier::mpi

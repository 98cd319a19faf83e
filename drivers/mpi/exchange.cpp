#include "mpi/exchange.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <numeric>

namespace ranvier::mpi {
namespace {

constexpr std::size_t least_slot_words = 8;

}  // namespace

Exchange::Exchange(const World& world, uint32_t half)
    : world_(world),
      half_(half),
      is_in_memory_(!world.board_of(0).empty()),
      slot_words_(is_in_memory_ ? world.board_of(0).size() / 4 : least_slot_words),
      counts_(world.size()),
      collected_(world.size()) {}

// No rank can post twice while another still reads, so a board needs only two slots for an exchange.
std::span<uint64_t> Exchange::slot_of(uint32_t rank) const {
  return world_.board_of(rank).subspan((2 * half_ + round_ % 2) * slot_words_, slot_words_);
}

void Exchange::post(std::span<const uint64_t> words) {
  if (words.size() > INT_MAX / world_.size()) world_.abort("too many neurons have fired at once");
  const uint64_t head = uint64_t{++round_} << 32 | words.size();
  const bool fits = words.size() < slot_words_;
  if (!fits || !is_in_memory_) own_.assign(words.begin(), words.end());
  if (is_in_memory_) {
    const std::span<uint64_t> slot = slot_of(world_.rank());
    if (fits) std::ranges::copy(words, slot.begin() + 1);
    std::atomic_ref(slot[0]).store(head, std::memory_order_release);
    return;
  }
  slots_.resize(slot_words_ * world_.size());
  uint64_t* slot = &slots_[slot_words_ * world_.rank()];
  slot[0] = head;
  if (fits) std::ranges::copy(words, slot + 1);
  MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, slots_.data(), static_cast<int>(slot_words_),
                 MPI_UINT64_T, world_.ranks(), request_.data());
}

void Exchange::nudge() {
  int is_done = 0;
  if (!is_in_memory_) MPI_Test(request_.data(), &is_done, MPI_STATUS_IGNORE);
}

std::span<const std::span<const uint64_t>> Exchange::collect() {
  if (!is_in_memory_) world_.await(request_);
  for (uint32_t rank = 0; is_in_memory_ && rank < world_.size(); ++rank)
    __builtin_prefetch(slot_of(rank).data());
  for (uint32_t rank = 0; rank < world_.size(); ++rank) {
    uint64_t* slot = is_in_memory_ ? slot_of(rank).data() : &slots_[slot_words_ * rank];
    const auto has_come = [&] {
      return std::atomic_ref(*slot).load(std::memory_order_acquire) >> 32 == round_;
    };
    if (!has_come()) world_.await(has_come);
    counts_[rank] = static_cast<int>(*slot);
    collected_[rank] = {slot + 1, std::min<std::size_t>(counts_[rank], slot_words_ - 1)};
  }
  const std::size_t most = std::ranges::max(counts_);
  if (most >= slot_words_) collect_overflow();
  // Slots grow at once and shrink slowly, so that most exchanges take one round.
  if (!is_in_memory_) slot_words_ = std::max({least_slot_words, most + most / 2 + 1, slot_words_ * 63 / 64});
  return collected_;
}

// A second round, for the ranks whose words did not fit their slots.
void Exchange::collect_overflow() {
  std::ranges::replace_if(counts_, [&](std::size_t count) { return count < slot_words_; }, 0);
  std::vector<int> starts(counts_.size() + 1);
  std::partial_sum(counts_.begin(), counts_.end(), starts.begin() + 1);
  overflow_.resize(starts.back());
  MPI_Iallgatherv(own_.data(), counts_[world_.rank()], MPI_UINT64_T, overflow_.data(), counts_.data(),
                  starts.data(), MPI_UINT64_T, world_.ranks(), request_.data());
  world_.await(request_);
  for (uint32_t rank = 0; rank < world_.size(); ++rank) {
    if (counts_[rank] != 0) collected_[rank] = std::span(overflow_).subspan(starts[rank], counts_[rank]);
  }
}

}  // namespace ranvier::mpi

#include "server/store.hpp"

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#include <xxhash.h>

namespace ranvier::board {

Store::Record Store::record(int slot) const {
  Record found;
  const bool is_valid = flash_.read(slot, 0, std::as_writable_bytes(std::span(&found, 1))) &&
                        found.magic == record_magic && found.version == Record{}.version &&
                        found.check == found.own_check() && found.slot.bytes <= capacity();
  return is_valid ? found : Record{};
}

std::array<int, 2> Store::newest_first() const {
  return describe(1).sequence > describe(0).sequence ? std::array{1, 0} : std::array{0, 1};
}

bool Store::read(int slot, std::span<std::byte> image) const { return read(slot, record(slot), image); }

bool Store::read(int slot, const Record& record, std::span<std::byte> image) const {
  return flash_.read(slot, image_offset, image) && wire::checksum(image) == record.image_check;
}

bool Store::is_whole(int slot) const {
  const Record found = record(slot);
  std::array<std::byte, sizeof(void*) == 8 ? 65536 : 256> chunk;
  XXH64_state_t hash;
  XXH64_reset(&hash, 0);
  for (uint64_t at = 0; at < found.slot.bytes; at += chunk.size()) {
    const auto part = std::span(chunk).first(std::min<uint64_t>(chunk.size(), found.slot.bytes - at));
    if (!flash_.read(slot, image_offset + at, part)) return false;
    XXH64_update(&hash, part.data(), part.size());
  }
  return found.slot.sequence != 0 && XXH64_digest(&hash) == found.image_check;
}

Result Store::begin(uint64_t bytes) {
  if (bytes > capacity())
    return Result(Status::bad_image, "the image has ", bytes, " bytes, and a slot of the store holds ",
                  capacity());
  const auto [newer, older] = newest_first();
  if (describe(newer).sequence == UINT64_MAX) {
    return Result(Status::failed, "the store is damaged: its count of updates is used up; erase it");
  }
  target_ = (booting_ == older && is_whole(older)) || !is_whole(newer) ? newer : older;
  update_ = {.slot = {describe(newer).sequence + 1, 0, bytes, RANVIER_NO_PERIOD}};
  erased_ = taken_ = 0;
  return {};
}

Result Store::advance(Bytes& next) {
  const uint64_t at = image_offset + taken_ / 8 * 8;
  if (at >= erased_) {
    if (!flash_.erase(target_, erased_)) {
      return Result(Status::failed, "the store cannot be erased at byte ", erased_);
    }
    erased_ += flash_.geometry().sector_bytes;
    return {};
  }
  const uint64_t most = std::max<uint64_t>(4096, update_.slot.bytes / 512 * 8);
  Bytes words = next.first(std::min({uint64_t{next.size() / 8 * 8}, erased_ - at, most}));
  std::size_t count = words.size();
  // An upload may be cut anywhere, and flash takes whole words.
  if (const std::size_t begun = taken_ % 8; begun != 0 || count == 0) {
    count = std::min(next.size(), 8 - begun);
    std::copy_n(next.data(), count, last_word_.data() + begun);
    words = begun + count == 8 ? last_word_ : Bytes();
  }
  const bool is_last = taken_ + count == update_.slot.bytes;
  if ((!words.empty() && !flash_.program(target_, at, words)) || (is_last && !flash_.sync())) {
    return Result(Status::failed, "the store cannot be written at byte ", at);
  }
  taken_ += count;
  next = next.subspan(count);
  return {};
}

void Store::identify(Bytes image, uint64_t map_hash) {
  update_.slot.map_hash = map_hash;
  update_.image_check = wire::checksum(image);
}

bool Store::read_back(std::span<std::byte> room) const {
  return is_mapped() ? wire::checksum(in_place(target_, update_.slot.bytes)) == update_.image_check
                     : read(target_, update_, room);
}

Result Store::confirm(uint64_t period_us) {
  update_.slot.period_us = period_us;
  update_.check = update_.own_check();
  const bool is_kept = flash_.program(target_, 0, wire::bytes_of(update_)) && flash_.sync() &&
                       record(target_).check == update_.check;
  if (is_kept) booting_ = target_;
  return is_kept ? Result() : Result(Status::failed, "the store did not keep the confirmation");
}

}  // namespace ranvier::board

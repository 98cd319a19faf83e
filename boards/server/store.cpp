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

Result Store::begin(Bytes image, uint64_t map_hash) {
  if (image.size() > capacity()) {
    return Result(Status::bad_image, "the image has ", image.size(), " bytes, and a slot of the store holds ",
                  capacity());
  }
  const auto [newer, older] = newest_first();
  if (describe(newer).sequence == UINT64_MAX) {
    return Result(Status::failed, "the store is damaged: its count of updates is used up; erase it");
  }
  target_ = (booting_ == older && is_whole(older)) || !is_whole(newer) ? newer : older;
  update_ = {.slot = {describe(newer).sequence + 1, map_hash, image.size(), RANVIER_NO_PERIOD},
             .image_check = wire::checksum(image)};
  erased_ = written_ = 0;
  return {};
}

Result Store::advance(Bytes image) {
  const uint64_t sector = flash_.geometry().sector_bytes;
  const uint64_t at = image_offset + written_;
  if (at >= erased_) {
    if (!flash_.erase(target_, erased_)) {
      return Result(Status::failed, "the store cannot be erased at byte ", erased_);
    }
    erased_ += sector;
    return {};
  }
  const uint64_t count =
      std::min({image.size() - written_, erased_ - at, std::max<uint64_t>(4096, image.size() / 512 * 8)});
  const bool is_last = written_ + count == image.size();
  if (!flash_.program(target_, at, image.subspan(written_, count)) || (is_last && !flash_.sync())) {
    return Result(Status::failed, "the store cannot be written at byte ", at);
  }
  written_ += count;
  return {};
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

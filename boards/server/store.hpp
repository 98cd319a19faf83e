// Two slots for images. A slot's record is written last, when its image is confirmed, and an update never
// touches the slot that would boot. So a loss of power leaves either the old image or the new one.
#pragma once

#include <array>

#include "server/flash.hpp"
#include "server/result.hpp"

namespace ranvier::board {

class Store {
 public:
  explicit Store(Flash& flash) : flash_(flash) {}

  // The bytes of the largest image that a slot holds.
  [[nodiscard]] uint64_t capacity() const { return flash_.geometry().slot_bytes - image_offset; }
  [[nodiscard]] ranvier_slot describe(int slot) const { return record(slot).slot; }
  // Differs from one flash to the next, even of the same image.
  [[nodiscard]] uint64_t identity(int slot) const { return record(slot).check; }
  [[nodiscard]] std::array<int, 2> newest_first() const;
  // Reads a confirmed image into room of its size. Returns false if the image is damaged.
  bool read(int slot, std::span<std::byte> image) const;

  // Whether the slot holds a confirmed image that is not damaged.
  [[nodiscard]] bool is_whole(int slot) const;
  [[nodiscard]] bool is_mapped() const { return flash_.address(0) != nullptr; }
  // The first bytes of a slot's image, where they lie in a mapped store.
  [[nodiscard]] Bytes in_place(int slot, uint64_t bytes) const {
    return {flash_.address(slot) + image_offset, static_cast<std::size_t>(bytes)};
  }

  // Says which slot has booted. That may be the older one, if the newer image is of another profile.
  void note_boot(int slot) { booting_ = slot; }

  // An update: `begin`, `advance` until it is done, `identify`, and `confirm`.
  Result begin(uint64_t bytes);
  // Erases a sector, or else writes some of the image's next bytes and takes them from the front of `next`.
  Result advance(Bytes& next);
  [[nodiscard]] wire::StoreProgress progress() const { return {taken_, update_.slot.bytes}; }
  void identify(Bytes image, uint64_t map_hash);
  // Whether the slot holds what was identified. Unless the store is mapped, it is read into `room`.
  bool read_back(std::span<std::byte> room) const;
  Result confirm(uint64_t period_us);
  [[nodiscard]] int target() const { return target_; }

 private:
  static constexpr uint64_t image_offset = 256;
  static constexpr uint32_t record_magic = 0x534c5652;  // "RVLS"

  struct Record {
    uint32_t magic = record_magic;
    uint32_t version = 1;
    ranvier_slot slot{0, 0, 0, RANVIER_NO_PERIOD};
    uint64_t image_check = 0;
    uint64_t reserved = 0;
    uint64_t check = 0;

    [[nodiscard]] uint64_t own_check() const {
      return wire::checksum(wire::bytes_of(*this).first(offsetof(Record, check)));
    }
  };

  [[nodiscard]] Record record(int slot) const;
  bool read(int slot, const Record& record, std::span<std::byte> image) const;

  Flash& flash_;
  Record update_;
  int booting_ = -1;  // if it is known
  int target_ = 0;
  uint64_t erased_ = 0;
  uint64_t taken_ = 0;
  std::array<std::byte, 8> last_word_{};  // what was taken of a word that is not yet whole
};

}  // namespace ranvier::board

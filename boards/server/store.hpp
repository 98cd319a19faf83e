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
  [[nodiscard]] std::array<int, 2> newest_first() const;
  // Reads a confirmed image into room of its size. Returns false if the image is damaged.
  bool read(int slot, std::span<std::byte> image) const;

  // Says which slot has booted. That may be the older one, if the newer image is of another profile.
  void note_boot(int slot) { booting_ = slot; }

  // An update: `begin`, `advance` until it is done, `read_back`, and `confirm`.
  Result begin(Bytes image, uint64_t map_hash);
  // Erases a sector or writes a part of the image.
  Result advance(Bytes image);
  [[nodiscard]] wire::StoreProgress progress() const { return {written_, update_.slot.bytes}; }
  bool read_back(std::span<std::byte> image) const { return read(target_, update_, image); }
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
  [[nodiscard]] bool is_whole(int slot) const;

  Flash& flash_;
  Record update_;
  int booting_ = -1;  // if it is known
  int target_ = 0;
  uint64_t erased_ = 0;
  uint64_t written_ = 0;
};

}  // namespace ranvier::board

// A store in RAM, for boards without flash to spare.
#pragma once

#include <algorithm>

#include "server/flash.hpp"

namespace ranvier::board {

// The firmware does not clear this memory, so it outlasts a reset.
class RamFlash final : public Flash {
 public:
  RamFlash(std::byte* start, std::uint32_t slot_bytes) : start_(start), slot_bytes_(slot_bytes) {}

  [[nodiscard]] Geometry geometry() const override { return {slot_bytes_, sector_bytes, true}; }

  bool erase(int slot, std::uint64_t offset) override {
    std::fill_n(at(slot, offset), sector_bytes, std::byte{0xff});
    return true;
  }

  bool program(int slot, std::uint64_t offset, wire::Bytes bytes) override {
    std::ranges::copy(bytes, at(slot, offset));
    return true;
  }

  bool read(int slot, std::uint64_t offset, std::span<std::byte> bytes) override {
    std::copy_n(at(slot, offset), bytes.size(), bytes.data());
    return true;
  }

  [[nodiscard]] const std::byte* address(int slot) const override { return at(slot, 0); }

 private:
  static constexpr std::uint32_t sector_bytes = 4096;

  [[nodiscard]] std::byte* at(int slot, std::uint64_t offset) const {
    return start_ + slot * slot_bytes_ + offset;
  }

  std::byte* start_;
  std::uint32_t slot_bytes_;
};

}  // namespace ranvier::board

// Two slots in the flash of an STM32F405 or F446. It is written 32 bits at a time, which needs a supply of
// 2.7 V or more. The processor stalls while its flash is erased or written, and takes no interrupts.
#pragma once

#include <array>

#include "server/flash.hpp"

namespace ranvier::board::stm32f4 {

constexpr std::uintptr_t flash_start = 0x08000000;
constexpr std::uint32_t large_sector_bytes = 128 << 10;

// Four sectors have 16 KiB, the fifth has 64, and the rest are large.
constexpr std::uintptr_t sector_address(int sector) {
  return flash_start + (sector <= 4 ? sector * (16 << 10) : (sector - 4) * large_sector_bytes);
}

class ChipFlash final : public Flash {
 public:
  // Each slot begins with one of these sectors. It is erased a large sector at a time, or whole if it is
  // smaller than that.
  ChipFlash(std::array<int, 2> first_sectors, std::uint32_t slot_bytes)
      : starts_{sector_address(first_sectors[0]), sector_address(first_sectors[1])},
        shown_(starts_),
        slot_bytes_(slot_bytes) {}

  // Shows the contents of another place as the slot's, until the slot is erased.
  void adopt(int slot, const std::byte* contents) {
    shown_[slot] = reinterpret_cast<std::uintptr_t>(contents);
  }

  [[nodiscard]] Geometry geometry() const override;
  bool erase(int slot, std::uint64_t offset) override;
  bool program(int slot, std::uint64_t offset, wire::Bytes bytes) override;
  bool read(int slot, std::uint64_t offset, std::span<std::byte> bytes) override;
  [[nodiscard]] const std::byte* address(int slot) const override;

 private:
  std::array<std::uintptr_t, 2> starts_;
  std::array<std::uintptr_t, 2> shown_;
  std::uint32_t slot_bytes_;
};

}  // namespace ranvier::board::stm32f4

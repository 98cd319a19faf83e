#include "firmware/stm32f4/chip_flash.hpp"

#include "firmware/cortex_m.hpp"
#include "firmware/stm32f4/clocks.hpp"

namespace ranvier::board::stm32f4 {
namespace {

// Unlocks the flash for one command, and locks it again at its end.
class FlashCommand {
 public:
  static constexpr uint32_t pg = 1 << 0, ser = 1 << 1;
  static constexpr int snb_shift = 3;

  explicit FlashCommand(uint32_t command) {
    feed_watchdog();
    io(acr) = access_ & ~dcen;
    if ((io(cr) & lock) != 0) {
      io(keyr) = 0x45670123;
      io(keyr) = 0xcdef89ab;
    }
    io(sr) = errors;
    io(cr) = psize_32 | command;
  }

  static void start() { set_bits(cr, strt); }

  static void wait() {
    asm volatile("dsb" ::: "memory");
    while ((io(sr) & bsy) != 0) {
    }
  }

  // The data cache still holds what the flash held before, so it is emptied.
  [[nodiscard]] bool finish() const {
    wait();
    io(cr) = lock;
    io(acr) = (access_ & ~dcen) | dcrst;
    io(acr) = access_ & ~dcen;
    io(acr) = access_;
    feed_watchdog();
    return (io(sr) & errors) == 0;
  }

 private:
  static constexpr std::uintptr_t acr = 0x40023c00, keyr = 0x40023c04, sr = 0x40023c0c, cr = 0x40023c10;
  static constexpr uint32_t dcen = 1 << 10, dcrst = 1 << 12;
  static constexpr uint32_t psize_32 = 2 << 8, strt = 1 << 16, lock = 1U << 31;
  static constexpr uint32_t bsy = 1 << 16, errors = 0xf2;

  uint32_t access_ = io(acr);
};

}  // namespace

Flash::Geometry ChipFlash::geometry() const {
  return {slot_bytes_, std::min(slot_bytes_, large_sector_bytes), false};
}

bool ChipFlash::erase(int slot, uint64_t offset) {
  shown_[slot] = starts_[slot];
  const uint64_t first = starts_[slot] + offset;
  for (int sector = 0; sector_address(sector) < first + geometry().sector_bytes; ++sector) {
    if (sector_address(sector) < first) continue;
    const FlashCommand command(FlashCommand::ser | sector << FlashCommand::snb_shift);
    FlashCommand::start();
    if (!command.finish()) return false;
  }
  return true;
}

bool ChipFlash::program(int slot, uint64_t offset, Bytes bytes) {
  const FlashCommand command(FlashCommand::pg);
  for (std::uintptr_t at = starts_[slot] + offset; const auto word = wire::take<uint32_t>(bytes); at += 4) {
    io(at) = *word;
    FlashCommand::wait();
  }
  return command.finish();
}

bool ChipFlash::read(int slot, uint64_t offset, std::span<std::byte> bytes) {
  std::copy_n(address(slot) + offset, bytes.size(), bytes.data());
  return true;
}

const std::byte* ChipFlash::address(int slot) const { return memory_at(shown_[slot]); }

}  // namespace ranvier::board::stm32f4

// An STM32F405 on its 16 MHz reset clock, with USART1 on PA9 and PA10. The last two sectors of its flash are
// the store. QEMU models neither that flash nor the clocks, so FOR_QEMU builds with stand-ins.
#include "firmware/cortex_m.hpp"
#include "firmware/ram_flash.hpp"

namespace ranvier::board {
namespace {

constexpr std::uintptr_t ahb1_clocks = 0x40023830;
constexpr std::uintptr_t apb2_clocks = 0x40023844;
constexpr std::uintptr_t port_a_modes = 0x40020000;
constexpr std::uintptr_t port_a_pulls = 0x4002000c;
constexpr std::uintptr_t port_a_high_functions = 0x40020024;
constexpr std::uintptr_t usart_status = 0x40011000;
constexpr std::uintptr_t usart_data = 0x40011004;
constexpr std::uintptr_t usart_divider = 0x40011008;
constexpr std::uintptr_t usart_control = 0x4001100c;
constexpr uint32_t received_or_overrun = 0x28;
constexpr uint32_t transmitter_empty = 0x80;

// Sectors 10 and 11, written 32 bits at a time, which needs a supply of 2.7 V or more.
class ChipFlash final : public Flash {
 public:
  [[nodiscard]] Geometry geometry() const override { return {sector_bytes, sector_bytes, false}; }

  bool erase(int slot, uint64_t /*sector_offset*/) override {
    const uint32_t command = by_words | erase_sector | (10 + slot) << 3;
    unlock_for(command);
    io(control) = command | start;
    return finish();
  }

  bool program(int slot, uint64_t offset, Bytes bytes) override {
    unlock_for(by_words | programming);
    for (std::uintptr_t at = address(slot, offset); const auto word = wire::take<uint32_t>(bytes); at += 4) {
      io(at) = *word;
      wait();
    }
    return finish();
  }

  bool read(int slot, uint64_t offset, std::span<std::byte> bytes) override {
    std::copy_n(memory_at(address(slot, offset)), bytes.size(), bytes.data());
    return true;
  }

 private:
  static constexpr uint32_t sector_bytes = 128 << 10;
  static constexpr std::uintptr_t key = 0x40023c04;
  static constexpr std::uintptr_t status = 0x40023c0c;
  static constexpr std::uintptr_t control = 0x40023c10;
  static constexpr uint32_t programming = 1;
  static constexpr uint32_t erase_sector = 2;
  static constexpr uint32_t by_words = 2 << 8;
  static constexpr uint32_t start = 1 << 16;
  static constexpr uint32_t locked = 1U << 31;
  static constexpr uint32_t busy = 1 << 16;
  static constexpr uint32_t errors = 0xf2;

  static std::uintptr_t address(int slot, uint64_t offset) {
    return 0x080c0000 + slot * sector_bytes + offset;
  }

  static void wait() {
    asm volatile("dsb" ::: "memory");
    while ((io(status) & busy) != 0) {
    }
  }

  static void unlock_for(uint32_t command) {
    if ((io(control) & locked) != 0) {
      io(key) = 0x45670123;
      io(key) = 0xcdef89ab;
    }
    io(status) = errors;
    io(control) = command;
  }

  static bool finish() {
    wait();
    io(control) = locked;
    return (io(status) & errors) == 0;
  }
};

class Stm32 final : public CortexPort {
 public:
  Stm32(uint32_t clock_mhz, Flash& store, std::string_view serial, std::string_view kind)
      : CortexPort(clock_mhz, 37, serial, kind), store_(store) {
    io(ahb1_clocks) = io(ahb1_clocks) | 1;       // port A
    io(apb2_clocks) = io(apb2_clocks) | 1 << 4;  // USART1
    io(port_a_high_functions) = io(port_a_high_functions) | 0x770;
    io(port_a_pulls) = io(port_a_pulls) | 1 << 20;  // up, or with no cable the receiver hears noise
    io(port_a_modes) = io(port_a_modes) | 2 << 18 | 2 << 20;
    io(usart_divider) = 0x8b;    // 115200 baud
    io(usart_control) = 0x202c;  // transmit, receive, and interrupt on receiving
  }

  Flash& flash() override { return store_; }

  void send(Bytes bytes) override {
    for (const std::byte byte : bytes) {
      while ((io(usart_status) & transmitter_empty) == 0) {
      }
      io(usart_data) = static_cast<uint32_t>(byte);
    }
  }

 private:
  Flash& store_;
};

}  // namespace

// Reading the status and then the data also clears an overrun.
void on_uart_interrupt() {
  if ((io(usart_status) & received_or_overrun) != 0) queue_received(io(usart_data));
}

void run_board() {
  if constexpr (FOR_QEMU) {
    RamFlash store(memory_at(0x20020000), 32 << 10);  // QEMU has 64 KiB here that the chip lacks
    Stm32(168, store, "qemu", "Ranvier firmware on QEMU's STM32F405 (Cortex-M4)").serve();
  } else {
    constexpr std::uintptr_t unique_id = 0x1fff7a10;
    std::array<char, 16> serial{};
    const char* end = std::to_chars(serial.data(), serial.data() + serial.size(),
                                    wire::checksum({memory_at(unique_id), 12}), 16)
                          .ptr;
    ChipFlash store;
    Stm32(16, store, {serial.data(), end}, "Ranvier firmware on an STM32F405 (Cortex-M4)").serve();
  }
}

}  // namespace ranvier::board

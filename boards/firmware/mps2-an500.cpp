// Arm's MPS2 with the AN500 image: a Cortex-M7 at 25 MHz. Its 16 MiB of PSRAM is the store.
#include "firmware/cortex_m.hpp"
#include "firmware/ram_flash.hpp"

namespace ranvier::board {
namespace {

constexpr std::uintptr_t uart_data = 0x40004000;
constexpr std::uintptr_t uart_state = 0x40004004;
constexpr std::uintptr_t uart_control = 0x40004008;
constexpr std::uintptr_t uart_interrupt_clear = 0x4000400c;
constexpr std::uintptr_t uart_divider = 0x40004010;
constexpr uint32_t transmitter_full = 1;
constexpr uint32_t receiver_full = 2;
constexpr std::uintptr_t leds = 0x40028000;
constexpr std::uintptr_t buttons = 0x40028008;

class Mps2 final : public CortexPort {
 public:
  Mps2() : CortexPort(25, "mps2", "Ranvier firmware on an MPS2 AN500 (Cortex-M7)") {
    io(uart_divider) = 217;  // 115200 baud
    io(uart_control) = 0xb;  // transmit, receive, and interrupt on receiving
    // QEMU offers no bytes from a host that began early until the register has been read once.
    host_queue.push(io(uart_data));
    enable_interrupt(0);
  }

  Flash& flash() override { return store_; }

  void send(Bytes bytes) override {
    for (const std::byte byte : bytes) {
      while ((io(uart_state) & transmitter_full) != 0) {
      }
      io(uart_data) = static_cast<uint32_t>(byte);
    }
  }

  // The two push buttons and the two LEDs, for a network that uses these names.
  void sense(std::string_view input, uint64_t /*step*/, std::span<int32_t> row) override {
    for (std::size_t i = 0; input == "buttons" && i < row.size() && i < 2; ++i) {
      row[i] = static_cast<int32_t>(io(buttons) >> i & 1);
    }
  }

  void act(std::string_view population, uint64_t /*step*/, std::span<const int32_t> spikes) override {
    if (population == "leds") {
      io(leds) = (spikes[0] != 0 ? 1 : 0) | (spikes.size() > 1 && spikes[1] != 0 ? 2 : 0);
    }
  }

 private:
  RamFlash store_{memory_at(0x60000000), 8 << 20};
};

}  // namespace

void on_uart_interrupt() {
  io(uart_interrupt_clear) = receiver_full;
  if ((io(uart_state) & receiver_full) != 0) host_queue.push(io(uart_data));
}

void run_board() { Mps2().serve(); }

}  // namespace ranvier::board

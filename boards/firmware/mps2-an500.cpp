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

// A handle has bit 0 for the second of two, bit 1 for a button, and bit 2 if it is active low.
class ButtonsAndLeds final : public Peripherals {
 public:
  [[nodiscard]] Offer offer() const override { return {PROFILE_pins, "", false}; }

  Handle open_pin(const core::Binding& binding) override {
    const std::string_view name = binding.pin_name();
    const Handle pin = (name.ends_with('2') ? 1 : 0) | (name.starts_with('b') ? 2 : 0) |
                       (binding.is_active_low != 0 ? 4 : 0);
    if (!binding.is_input()) write_pin(pin, false);
    return pin;
  }

  int32_t read_pin(Handle pin) override {
    return static_cast<int32_t>((io((pin & 2) != 0 ? buttons : leds) >> (pin & 1) ^ pin >> 2) & 1);
  }

  void write_pin(Handle pin, bool is_on) override {
    const uint32_t bit = (pin & 2) != 0 ? 0 : 1U << (pin & 1);
    io(leds) = is_on != ((pin & 4) != 0) ? io(leds) | bit : io(leds) & ~bit;
  }
};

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
  Peripherals* peripherals() override { return &pins_; }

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
  ButtonsAndLeds pins_;
};

}  // namespace

void on_uart_interrupt() {
  io(uart_interrupt_clear) = receiver_full;
  if ((io(uart_state) & receiver_full) != 0) host_queue.push(io(uart_data));
}

void run_board() { Mps2().serve(); }

}  // namespace ranvier::board

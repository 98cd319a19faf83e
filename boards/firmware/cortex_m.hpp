// What Cortex-M boards share: the start, the clock, and a queue that a UART's interrupt fills.
#pragma once

#include "firmware/port.hpp"

namespace ranvier::board {

// NOLINTBEGIN(performance-no-int-to-ptr)
inline volatile uint32_t& io(std::uintptr_t address) {
  return *reinterpret_cast<volatile uint32_t*>(address);
}
inline std::byte* memory_at(std::uintptr_t address) { return reinterpret_cast<std::byte*>(address); }
// NOLINTEND(performance-no-int-to-ptr)

class CortexPort : public Port {
 public:
  // The profile is the one that the build was given.
  [[nodiscard]] Identity identity() const final;
  uint64_t microseconds() final;
  std::size_t receive(std::span<std::byte> room) final;
  void sleep(uint64_t microseconds) final;

  [[noreturn]] void serve();

 protected:
  CortexPort(uint32_t clock_mhz, int uart_interrupt, std::string_view serial, std::string_view kind);
  ~CortexPort() = default;

 private:
  uint32_t clock_mhz_;
  std::string_view serial_;
  std::string_view kind_;
};

// For the UART's interrupt. A full queue drops the byte, and the protocol recovers.
void queue_received(std::uint8_t byte);

// Each board's own file defines the next two functions.
[[noreturn]] void run_board();
void on_uart_interrupt();

}  // namespace ranvier::board

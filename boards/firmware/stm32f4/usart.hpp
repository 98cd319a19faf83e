// USART1 and USART2 of an STM32F4, with 8 data bits, no parity and 1 stop bit.
#pragma once

#include "firmware/stm32f4/gpio.hpp"

namespace ranvier::board::stm32f4 {

struct Usart {
  // It receives by interrupt.
  void start(const Clocks& clocks, uint32_t baud) const {
    is_on_apb2 ? enable_on_apb2(enable_bit) : enable_on_apb1(enable_bit);
    set_baud_rate(clocks, baud);
    io(base + cr1) = ue | te | re | rxneie;
    transmit.configure(Pin::Mode::usart, Pin::Pull::up);
    receive.configure(Pin::Mode::usart, Pin::Pull::up);  // or with no cable it would hear noise
    enable_interrupt(interrupt);
  }

  void set_baud_rate(const Clocks& clocks, uint32_t baud) const {
    io(base + brr) = ((is_on_apb2 ? clocks.apb2_mhz : clocks.apb1_mhz) * 1'000'000 + baud / 2) / baud;
  }

  void send(Bytes bytes) const {
    for (const std::byte byte : bytes) {
      while ((io(base + sr) & txe) == 0) {
      }
      io(base + dr) = static_cast<uint32_t>(byte);
    }
  }

  // For its interrupt. Reading the status and then the data also clears an error.
  template <class Queue>
  void drain_into(Queue& queue) const {
    const uint32_t status = io(base + sr);
    if ((status & (rxne | ore)) == 0) return;
    queue.push(io(base + dr));
    if ((status & (fe | nf | ore)) != 0) queue.note_loss();
  }

  std::uintptr_t base;
  bool is_on_apb2;
  int enable_bit;
  int interrupt;
  Pin transmit;
  Pin receive;

 private:
  static constexpr std::uintptr_t sr = 0, dr = 4, brr = 8, cr1 = 0xc;
  static constexpr uint32_t fe = 1 << 1, nf = 1 << 2, ore = 1 << 3, rxne = 1 << 5, txe = 1 << 7;
  static constexpr uint32_t re = 1 << 2, te = 1 << 3, rxneie = 1 << 5, ue = 1 << 13;
};

constexpr Usart usart1{0x40011000, true, 4, 37, Pin::named("PA9"), Pin::named("PA10")};
constexpr Usart usart2{0x40004400, false, 17, 38, Pin::named("PA2"), Pin::named("PA3")};

}  // namespace ranvier::board::stm32f4

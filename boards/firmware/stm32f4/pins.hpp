// The pins, the ADC and the serial stream that an STM32F4 offers to networks.
#pragma once

#include "firmware/peripherals.hpp"
#include "firmware/stm32f4/usart.hpp"

namespace ranvier::board::stm32f4 {

struct PinWiring {
  Peripherals::Offer offer;
  Pin led;  // on when high
  Pin button;
  bool is_button_active_low;
  Usart stream;
};

class Pins final : public Peripherals {
 public:
  Pins(const PinWiring& wiring, const Clocks& clocks) : wiring_(wiring), clocks_(clocks) {}

  [[nodiscard]] Offer offer() const override { return wiring_.offer; }
  Handle open_pin(const core::Binding& binding) override;
  int32_t read_pin(Handle pin) override;
  void write_pin(Handle pin, bool is_on) override;
  StreamQueue* open_stream() override;
  void send_to_stream(Bytes bytes) override;

  // For the interrupt of any USART.
  static void drain_stream();

 private:
  const PinWiring& wiring_;
  Clocks clocks_;
  StreamQueue received_;
};

}  // namespace ranvier::board::stm32f4

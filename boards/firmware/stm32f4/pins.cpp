#include "firmware/stm32f4/pins.hpp"

namespace ranvier::board::stm32f4 {
namespace {

constexpr uint32_t stream_baud_rate = 115'200;

// A handle has the pin's number, its port from bit 4, and these.
constexpr Peripherals::Handle analog_bit = 1 << 6, inverted_bit = 1 << 7;

Pin pin_of(Peripherals::Handle handle) {
  return {static_cast<std::uint8_t>(handle >> 4 & 3), static_cast<std::uint8_t>(handle & 15)};
}

constexpr std::uintptr_t adc_sr = 0x40012000, adc_cr2 = 0x40012008, adc_smpr1 = 0x4001200c,
                         adc_smpr2 = 0x40012010;
constexpr std::uintptr_t adc_sqr1 = 0x4001202c, adc_sqr3 = 0x40012034, adc_dr = 0x4001204c,
                         adc_ccr = 0x40012304;
constexpr uint32_t eoc = 1 << 1, adon = 1 << 0, swstart = 1 << 30, adcpre_4 = 1 << 16;
constexpr int adc1en = 8;

// It runs at a quarter of its bus's clock, and samples each channel for 84 cycles, or about 4 microseconds.
void start_adc() {
  enable_on_apb2(adc1en);
  io(adc_ccr) = adcpre_4;
  io(adc_smpr1) = 0444444444;
  io(adc_smpr2) = 04444444444;
  io(adc_sqr1) = 0;  // one conversion
}

// Channels 0 to 7 are PA0 to PA7, 8 and 9 are PB0 and PB1, and 10 to 15 are PC0 to PC5.
int32_t convert(Pin pin, uint32_t core_mhz) {
  io(adc_sqr3) = pin.number + (pin.port == 0 ? 0 : pin.port == 1 ? 8 : 10);
  io(adc_cr2) = adon;
  for (uint32_t cycles = 3 * core_mhz; cycles != 0; --cycles)
    asm volatile("");  // it takes 3 microseconds to wake
  io(adc_cr2) = adon | swstart;
  while ((io(adc_sr) & eoc) == 0) {
  }
  const auto code = static_cast<int32_t>(io(adc_dr) & core::max_adc_code);
  io(adc_cr2) = 0;
  return code;
}

Pins* volatile streaming = nullptr;

}  // namespace

Peripherals::Handle Pins::open_pin(const core::Binding& binding) {
  const std::string_view name = binding.pin_name();
  const bool is_button = name == "button";
  const Pin pin = is_button ? wiring_.button : name == "led" ? wiring_.led : Pin::named(name);
  const auto place = static_cast<Handle>(pin.port << 4 | pin.number);
  if (binding.kind == core::Binding::Kind::adc_input) {
    pin.configure(Pin::Mode::analog, Pin::Pull::none);
    start_adc();
    return place | analog_bit;
  }
  const bool is_inverted = (binding.is_active_low != 0) != (is_button && wiring_.is_button_active_low);
  // The button joins its pin to a supply, so that pin is never driven.
  if (binding.is_input() || is_button) {
    const bool rests_high = is_button ? wiring_.is_button_active_low : is_inverted;
    pin.configure(Pin::Mode::input, rests_high ? Pin::Pull::up : Pin::Pull::down);
  } else {
    enable_on_ahb1(pin.port);
    pin.drive(is_inverted);
    pin.configure(Pin::Mode::output, Pin::Pull::none);
  }
  return place | (is_inverted ? inverted_bit : 0);
}

int32_t Pins::read_pin(Handle pin) {
  if ((pin & analog_bit) != 0) return convert(pin_of(pin), clocks_.core_mhz);
  return pin_of(pin).is_high() != ((pin & inverted_bit) != 0) ? 1 : 0;
}

void Pins::write_pin(Handle pin, bool is_on) { pin_of(pin).drive(is_on != ((pin & inverted_bit) != 0)); }

StreamQueue* Pins::open_stream() {
  if (streaming == nullptr) {
    streaming = this;
    wiring_.stream.start(clocks_, stream_baud_rate);
  }
  return &received_;
}

// A long row may take longer than the watchdog waits.
void Pins::send_to_stream(Bytes bytes) {
  wiring_.stream.send(bytes);
  feed_watchdog();
}

void Pins::drain_stream() {
  if (Pins* const pins = streaming) pins->wiring_.stream.drain_into(pins->received_);
}

}  // namespace ranvier::board::stm32f4

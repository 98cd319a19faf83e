// The pins of an STM32F4.
#pragma once

#include <string_view>

#include "firmware/cortex_m.hpp"
#include "firmware/stm32f4/clocks.hpp"

namespace ranvier::board::stm32f4 {

struct Pin {
  enum class Mode : std::uint8_t { input, output, usart, analog };
  enum class Pull : std::uint8_t { none, up, down };

  // From a name such as "PB12".
  static constexpr Pin named(std::string_view name) {
    const int digit = name[2] - '0';
    return {static_cast<std::uint8_t>(name[1] - 'A'),
            static_cast<std::uint8_t>(name.size() == 3 ? digit : 10 * digit + name[3] - '0')};
  }

  void configure(Mode mode, Pull pull) const {
    enable_on_ahb1(port);
    set_field(pupdr, 2, static_cast<uint32_t>(pull));
    if (mode == Mode::usart) {
      set_field(afr, 4, 7);
      set_field(ospeedr, 2, 1);
    }
    set_field(moder, 2, static_cast<uint32_t>(mode));
  }

  [[nodiscard]] bool is_high() const { return (io(base() + idr) >> number & 1) != 0; }
  void drive(bool high) const { io(base() + bsrr) = 1U << (high ? number : number + 16); }

  std::uint8_t port;  // 0 is A
  std::uint8_t number;

 private:
  static constexpr std::uintptr_t moder = 0, ospeedr = 8, pupdr = 0xc, idr = 0x10, bsrr = 0x18, afr = 0x20;

  [[nodiscard]] std::uintptr_t base() const { return 0x40020000 + port * 0x400; }

  // Each pin has so many bits, in the registers from this one on.
  void set_field(std::uintptr_t first_register, uint32_t bits, uint32_t value) const {
    const std::uintptr_t address = base() + first_register + number * bits / 32 * 4;
    const uint32_t shift = number * bits % 32;
    io(address) = (io(address) & ~(((1U << bits) - 1) << shift)) | value << shift;
  }
};

}  // namespace ranvier::board::stm32f4

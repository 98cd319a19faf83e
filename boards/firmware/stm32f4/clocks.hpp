// The clocks of an STM32F405 or F446, and its watchdog.
#pragma once

#include <cstdint>

namespace ranvier::board::stm32f4 {

// A board with a supply of 3.3 V and an outside clock of 8 MHz.
struct ClockPlan {
  std::uint32_t core_mhz;  // above 150, and at most 180
  bool has_crystal;        // or else another chip drives the clock's input
};

struct Clocks {
  std::uint32_t core_mhz;
  std::uint32_t apb1_mhz;
  std::uint32_t apb2_mhz;
};

// The PLL runs from the chip's own oscillator if no outside clock starts, as on early Nucleo boards. If the
// PLL fails too, the chip stays at 16 MHz, where a host can still reach it at 115200 baud.
Clocks start_clocks(const ClockPlan& plan);

// Each gives its clock to the peripheral with this bit in the bus's enable register.
void enable_on_ahb1(int bit);
void enable_on_apb1(int bit);
void enable_on_apb2(int bit);

// It resets the chip after 5.5 to 15 s without food. The longest erase takes 2 s.
void start_watchdog();
void feed_watchdog();

}  // namespace ranvier::board::stm32f4

#include "firmware/stm32f4/clocks.hpp"

#include "firmware/cortex_m.hpp"

namespace ranvier::board::stm32f4 {
namespace {

// Registers and bits have the names of ST's reference manuals.
constexpr std::uintptr_t rcc_cr = 0x40023800;
constexpr uint32_t hsion = 1 << 0, hsirdy = 1 << 1, hseon = 1 << 16, hserdy = 1 << 17, hsebyp = 1 << 18;
constexpr uint32_t pllon = 1 << 24, pllrdy = 1 << 25;
constexpr std::uintptr_t rcc_pllcfgr = 0x40023804;
constexpr uint32_t pllsrc_hse = 1 << 22, pllq_8 = 8 << 24, pllr_bits = 0xf0000000;
constexpr std::uintptr_t rcc_cfgr = 0x40023808;
constexpr uint32_t sw_pll = 2, sws_bits = 3 << 2, sws_pll = 2 << 2, ppre1_4 = 5 << 10, ppre2_2 = 4 << 13;
constexpr std::uintptr_t rcc_ahb1enr = 0x40023830, rcc_apb1enr = 0x40023840, rcc_apb2enr = 0x40023844;
constexpr int pwren = 28;
constexpr std::uintptr_t pwr_cr = 0x40007000, pwr_csr = 0x40007004;
constexpr uint32_t oden = 1 << 16, odswen = 1 << 17, odrdy = 1 << 16, odswrdy = 1 << 17;
constexpr std::uintptr_t flash_acr = 0x40023c00;
constexpr uint32_t latency_5 = 5, latency_bits = 7, prften = 1 << 8, icen = 1 << 9, dcen = 1 << 10;
constexpr std::uintptr_t iwdg_kr = 0x40003000, iwdg_pr = 0x40003004, iwdg_rlr = 0x40003008;

constexpr uint32_t most_mhz_without_overdrive = 168;

// Gives up after at least 0.1 s at 16 MHz, which is what ST's library allows a crystal.
bool await(std::uintptr_t address, uint32_t mask, uint32_t wanted) {
  for (int tries = 0; tries < 400'000; ++tries) {
    if ((io(address) & mask) == wanted) return true;
  }
  return false;
}

bool switch_on(std::uintptr_t control, uint32_t enable, std::uintptr_t status, uint32_t ready) {
  set_bits(control, enable);
  return await(status, ready, ready);
}

// ST's bootloader may start the firmware with its own clocks running.
void return_to_reset_clock() {
  switch_on(rcc_cr, hsion, rcc_cr, hsirdy);
  io(rcc_cfgr) = io(rcc_cfgr) & ~3U;
  await(rcc_cfgr, sws_bits, 0);
  io(rcc_cfgr) = 0;
  io(rcc_cr) = io(rcc_cr) & ~(pllon | hseon);
  await(rcc_cr, pllrdy | hserdy, 0);
}

// A peripheral may be used only two cycles after it gets its clock, and reading back takes that long.
void enable(std::uintptr_t address, int bit) {
  set_bits(address, 1U << bit);
  [[maybe_unused]] const uint32_t settled = io(address);
}

}  // namespace

void enable_on_ahb1(int bit) { enable(rcc_ahb1enr, bit); }
void enable_on_apb1(int bit) { enable(rcc_apb1enr, bit); }
void enable_on_apb2(int bit) { enable(rcc_apb2enr, bit); }

// The regulator is at its highest voltage from reset.
Clocks start_clocks(const ClockPlan& plan) {
  constexpr Clocks reset_clocks{16, 16, 16};
  return_to_reset_clock();
  io(rcc_cr) = (io(rcc_cr) & ~hsebyp) | (plan.has_crystal ? 0 : hsebyp);
  const bool has_hse = switch_on(rcc_cr, hseon, rcc_cr, hserdy);
  // M divides 8 or 16 MHz to 2, N multiplies that to twice the core's clock, and P is 2.
  io(rcc_pllcfgr) =
      (io(rcc_pllcfgr) & pllr_bits) | (has_hse ? pllsrc_hse | 4 : 8) | plan.core_mhz << 6 | pllq_8;
  if (!switch_on(rcc_cr, pllon, rcc_cr, pllrdy)) return reset_clocks;
  if (plan.core_mhz > most_mhz_without_overdrive) {
    enable_on_apb1(pwren);
    if (!switch_on(pwr_cr, oden, pwr_csr, odrdy) || !switch_on(pwr_cr, odswen, pwr_csr, odswrdy))
      return reset_clocks;
  }
  io(flash_acr) = latency_5 | prften | icen | dcen;  // a wait state for each 30 MHz
  await(flash_acr, latency_bits, latency_5);
  io(rcc_cfgr) = ppre1_4 | ppre2_2;
  set_bits(rcc_cfgr, sw_pll);
  await(rcc_cfgr, sws_bits, sws_pll);
  return {plan.core_mhz, plan.core_mhz / 4, plan.core_mhz / 2};
}

// It counts 4096 times 64 cycles of an oscillator of 17 to 47 kHz.
void start_watchdog() {
  io(iwdg_kr) = 0xcccc;  // start
  io(iwdg_kr) = 0x5555;  // allow the next two writes
  io(iwdg_pr) = 4;
  io(iwdg_rlr) = 0xfff;
  feed_watchdog();
}

void feed_watchdog() { io(iwdg_kr) = 0xaaaa; }

}  // namespace ranvier::board::stm32f4

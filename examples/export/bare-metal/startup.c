/* The vector table and the start of a Cortex-M program that has no C library. */
#include "board.h"

extern uint32_t data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_end[];
int main(void);

int32_t semihost(int32_t operation, const void* argument) {
  register int32_t r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static void stop(int32_t status) {
  const int32_t reason[] = {0x20026, status}; /* the application has exited */
  for (;;) semihost(0x20, reason);
}

static void on_fault(void) { stop(99); }

void on_reset(void) {
#ifdef __ARM_FP
  *(volatile uint32_t*)0xe000ed88 |= 0xf << 20; /* switches the FPU on */
  __asm__ volatile("dsb\n\tisb");
#endif
  for (int i = 0; data_start + i != data_end; ++i) data_start[i] = data_in_flash[i];
  for (uint32_t* word = bss_start; word != bss_end; ++word) *word = 0;
  stop(main());
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[3])(void); /* reset, NMI and hard fault */
} vectors = {stack_end, {on_reset, on_fault, on_fault}};

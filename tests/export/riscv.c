/* The start of a program on QEMU's RISC-V machine `virt`, whose loader has filled its memory. */
#include "board.h"

int main(void);

int32_t semihost(int32_t operation, const void* argument) {
  register int32_t a0 __asm__("a0") = operation;
  register const void* a1 __asm__("a1") = argument;
  __asm__ volatile(
      ".balign 16\n.option push\n.option norvc\nslli x0, x0, 0x1f\nebreak\nsrai x0, x0, 7\n.option pop"
      : "+r"(a0)
      : "r"(a1)
      : "memory");
  return a0;
}

void run_main(void) {
  const int32_t reason[] = {0x20026, main()};
  semihost(0x20, reason);
}

/* It sets the stack, switches the FPU on, and makes it round toward zero, which a step must not heed. */
__asm__(
    ".section .init, \"ax\"\n.globl _start\n_start: li sp, 0x87000000\n"
#ifdef __riscv_flen
    "li t0, 0x2000\ncsrs mstatus, t0\nfsrmi 1\n"
#endif
    "j run_main\n.text");

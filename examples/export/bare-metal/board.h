/* The little that the example needs of a Cortex-M. It talks to a debugger, or to QEMU, by semihosting. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

/* `operation` is one of Arm's SYS_ numbers. */
int32_t semihost(int32_t operation, const void* argument);

static inline void print(const char* text) { semihost(4, text); }

#endif

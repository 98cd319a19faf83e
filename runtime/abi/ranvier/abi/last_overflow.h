/* The driver extension with which a board reports an overflow that happened while it ran on its own, and so
 * outside any call of `run`. A board without the extension is taken never to have stopped at one. */
#ifndef RANVIER_ABI_LAST_OVERFLOW_H
#define RANVIER_ABI_LAST_OVERFLOW_H

#include <ranvier/abi/driver.h>

#define RANVIER_LAST_OVERFLOW "ranvier.last-overflow/1"

typedef struct ranvier_last_overflow_extension {
  uint32_t size;
  /* The overflow at which the board has stopped, until it is loaded or written to. Its step is 0 if none. */
  int32_t (*get)(ranvier_device*, ranvier_overflow*);
} ranvier_last_overflow_extension;

#endif

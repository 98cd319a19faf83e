/* Steps the network `net` as the file "requests" says, and writes each status and its outputs to "replies".
 */
#include "net.h"

#if __STDC_HOSTED__
#include <stdio.h>

static FILE *requests, *replies;
static void open_files(void) {
  requests = fopen("requests", "rb");
  replies = fopen("replies", "wb");
}
static int take(void* bytes, uint32_t count) { return fread(bytes, 1, count, requests) == count; }
static void give(const void* bytes, uint32_t count) { fwrite(bytes, 1, count, replies); }
#else
#include "board.h"

static intptr_t requests, replies;
static int32_t call(int32_t operation, intptr_t a, intptr_t b, intptr_t c) {
  const intptr_t arguments[] = {a, b, c};
  return semihost(operation, arguments);
}
static void open_files(void) {
  requests = call(1, (intptr_t)"requests", 1, 8);
  replies = call(1, (intptr_t)"replies", 5, 7);
}
static int take(void* bytes, uint32_t count) {
  return call(6, requests, (intptr_t)bytes, (intptr_t)count) == 0;
}
static void give(const void* bytes, uint32_t count) { call(5, replies, (intptr_t)bytes, (intptr_t)count); }
#endif

enum { step, reset, init };

static net_state state;
static net_inputs inputs;
static net_outputs outputs;

int main(void) {
  const uint32_t state_bytes = sizeof state;
  open_files();
  give(&state_bytes, sizeof state_bytes);
  for (uint32_t i = 0; i < sizeof state; ++i) ((unsigned char*)&state)[i] = 0xa5;
#ifdef __ARM_FP
  /* A mode that flushes subnormals and rounds toward zero, which a step must neither use nor lose. */
  const uint32_t mode = 0x01c00000;
  uint32_t last_mode;
  __asm__ volatile("vmsr fpscr, %0" : : "r"(mode));
#endif
  net_init(&state);
  for (int32_t request; take(&request, sizeof request);) {
    if (request == reset) net_reset(&state);
    if (request == init) net_init(&state);
    if (request != step) continue;
    if (!take(&inputs, sizeof inputs)) return 1;
    const int32_t status = net_step(&state, &inputs, &outputs);
    give(&status, sizeof status);
    give(&outputs, sizeof outputs);
  }
#ifdef __ARM_FP
  __asm__ volatile("vmrs %0, fpscr" : "=r"(last_mode));
  if (last_mode != mode) return 2;
#endif
  return 0;
}

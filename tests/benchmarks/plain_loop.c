/* The baseline of firmware.py: a plain event-driven loop with the arithmetic of an imported network of two
 * layers, and no check of overflow. It runs bare on QEMU's MPS2, and prints its timer's ticks and its spikes.
 */
#include <stdint.h>

#include "network.h" /* which firmware.py writes */

static int32_t v1[HIDDEN], a1[HIDDEN], z1[HIDDEN], v2[OUTPUTS], a2[OUTPUTS], z2[OUTPUTS], in[INPUTS], now;

static inline int32_t limit(int32_t x) { return x > 536870911 ? 536870911 : x < -536870911 ? -536870911 : x; }

static inline void update(int n, int32_t* v, int32_t* a, int32_t* z, const int32_t* bias, int32_t gain,
                          int32_t keep, int32_t threshold, int started) {
  for (int i = 0; i < n; i++) {
    const int32_t next = (int32_t)((int64_t)v[i] * keep / (1 << 30)) + a[i] * gain + (started ? bias[i] : 0) -
                         (v[i] > threshold ? threshold : 0);
    a[i] = 0;
    v[i] = limit(next);
    z[i] = v[i] > threshold;
  }
}

static inline void deliver(int m, const int32_t* z, int n, const int16_t* w, int32_t* a) {
  for (int j = 0; j < m; j++, w += n) {
    const int32_t payload = z[j];
    if (payload == 0) continue;
    for (int i = 0; i < n; i++) a[i] += payload * w[i];
  }
}

__attribute__((noinline)) static void step(void) {
  now++;
  update(HIDDEN, v1, a1, z1, bias1, GAIN1, KEEP1, THRESHOLD1, now >= START1);
  update(OUTPUTS, v2, a2, z2, bias2, GAIN2, KEEP2, THRESHOLD2, now >= START2);
  deliver(INPUTS, in, HIDDEN, weights1, a1);
  deliver(HIDDEN, z1, OUTPUTS, weights2, a2);
}

static volatile uint32_t* const systick = (volatile uint32_t*)0xe000e010; /* control, reload, value */
static volatile uint32_t* const uart = (volatile uint32_t*)0x40004000; /* data, state, control, , divider */

static void print(uint32_t number) {
  if (number >= 10) print(number / 10);
  uart[0] = '0' + number % 10;
}

static void start(void) {
  uart[4] = 217;
  uart[2] = 1;
  systick[1] = 0xffffff;
  systick[0] = 5;
  uint32_t results[3] = {0, 0, 0};
  for (int t = 0; t < STEPS; t++) {
    for (int j = 0; j < INPUTS; j++) in[j] = rows[t][j];
    const uint32_t before = systick[2];
    step();
    results[0] += (before - systick[2]) & 0xffffff;
    for (int i = 0; i < HIDDEN; i++) results[1] += z1[i];
    for (int i = 0; i < OUTPUTS; i++) results[2] += z2[i];
  }
  for (int i = 0; i < 3; i++) {
    print(results[i]);
    uart[0] = ' ';
  }
  *(volatile uint32_t*)0xe000ed0c = 0x05fa0004; /* a reset, which ends QEMU */
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t stack;
  void (*reset)(void);
} vectors = {0x20400000, &start};

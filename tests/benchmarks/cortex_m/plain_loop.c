/* The baseline: a plain event-driven loop with the arithmetic of an imported network of two layers, and no
 * check of overflow. Its weights stay in flash. */
#include "net.h"
#include "sizes.h"
#include "weights.h"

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

void net_start(void) {}
int32_t* net_input(void) { return in; }
const int32_t* net_output(void) { return z2; }

int net_step(void) {
  now++;
  update(HIDDEN, v1, a1, z1, bias1, GAIN1, KEEP1, THRESHOLD1, now >= START1);
  update(OUTPUTS, v2, a2, z2, bias2, GAIN2, KEEP2, THRESHOLD2, now >= START2);
  deliver(INPUTS, in, HIDDEN, weights1, a1);
  deliver(HIDDEN, z1, OUTPUTS, weights2, a2);
  return 0;
}

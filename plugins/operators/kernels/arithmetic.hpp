// The kernel that bundles many vectors at once.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

constexpr int most_terms = 8;

// Adds the first `terms` vectors, in order.
inline void add_terms(Team t, const float* a, const float* b, const float* c, const float* d, const float* e,
                      const float* f, const float* g, const float* h, float* __restrict out, int terms) {
  for (const int i : t.elements()) {
    const float each[most_terms] = {a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]};
    float sum = each[0];
    for (int term = 1; term < most_terms; ++term) sum = term < terms ? sum + each[term] : sum;
    out[i] = sum;
  }
}

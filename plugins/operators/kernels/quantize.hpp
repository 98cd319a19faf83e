// The kernels that make spikes of real numbers.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

inline void graded(Team t, const float* x, float* out, float scale, float limit) {
  for (const int i : t.elements()) {
    const float v = scale * x[i];
    out[i] = std::isnan(v) ? 0 : std::clamp(std::rint(v), -limit, limit - 1) + 0.0F;  // never -0
  }
}

inline void above(Team t, const float* x, float* out, float scale, float threshold) {
  for (const int i : t.elements()) out[i] = scale * x[i] > threshold ? 1 : 0;
}

inline void rate(Team t, const float* x, float* out, float* charge, float scale) {
  for (const int i : t.elements()) {
    const float v = scale * x[i];
    const float gained = charge[i] + std::clamp(v, 0.0F, 1.0F);
    out[i] = gained >= 1 ? 1 : 0;
    if (!std::isnan(v)) charge[i] = gained - out[i];
  }
}

// The k-th rank is found bit by bit. A rank is an int that rises with the value, and is lowest for what may
// not spike.
inline void top(Team t, const float* x, float* out, int* ranks, int count, int k, float scale,
                bool has_threshold, float threshold) {
  constexpr int barred = INT32_MIN;
  for (const int i : t.each(count)) {
    const float v = scale * x[i] + 0.0F;
    const int bits = std::bit_cast<int>(v);
    ranks[i] = std::isnan(v) || (has_threshold && v <= threshold) ? barred
               : bits < 0                                         ? bits ^ 0x7fffffff
                                                                  : bits;
  }
  t.sync();
  const auto reaching = [&](int rank) {
    return t.sum(count, [&](int i) { return ranks[i] >= rank ? 1 : 0; });
  };
  int kth = barred;
  for (unsigned bit = 1U << 31; bit != 0; bit >>= 1) {
    if (const auto higher = static_cast<int>(kth + bit); reaching(higher) >= k) kth = higher;
  }
  const bool all_equals_win = kth != barred && reaching(kth) == k;
  for (const int i : t.each(count)) out[i] = ranks[i] > kth || (all_equals_win && ranks[i] == kth) ? 1 : 0;
  int left = kth == barred || all_equals_win ? 0 : k - reaching(kth + 1);
  for (int i = 0; t.leads() && left > 0; ++i) {
    if (ranks[i] != kth) continue;
    out[i] = 1;
    --left;
  }
}

// The kernels of factory_user.cpp.
#pragma once

#include <ranvier/kernel.hpp>

using ranvier::Team;

inline void to_ints(Team t, const float* x, int* out) {
  for (const int i : t.elements()) out[i] = static_cast<int>(x[i]);
}
inline void to_floats(Team t, const int* x, float* out) {
  for (const int i : t.elements()) out[i] = static_cast<float>(x[i]);
}
inline void count(Team t, float* out) {
  for (const int i : t.elements()) out[i] += 1;
}
inline void mark(Team /*t*/, float* out) { out[0] = 1; }

inline void count_down(Team t, const float* from, float* out, int* left) {
  if (!t.leads()) return;
  out[0] += 1;
  left[0] = static_cast<int>(from[0] - out[0]);
}

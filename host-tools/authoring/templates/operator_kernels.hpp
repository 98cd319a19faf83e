// The same text runs on a CPU and on a GPU.
#pragma once

#include <ranvier/kernel.hpp>

inline void follow(ranvier::Team t, const float* x, float* mean, float rate) {
  for (const int i : t.elements()) mean[i] += rate * (x[i] - mean[i]);
}

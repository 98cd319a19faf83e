// The primitives that a library computes on a CPU: Eigen's matrix product and pocketfft's real FFT.
#pragma once

#include <ranvier/sdk/team.hpp>

namespace ranvier::kernels {

void matmul(Team t, const float* a, const float* b, float* out, int m, int k, int n);
// A spectrum has length / 2 + 1 complex bins. Neither direction scales.
void fft(Team t, const float* x, float* bins, int length);
void inverse_fft(Team t, float* bins, float* out, int length);

}  // namespace ranvier::kernels

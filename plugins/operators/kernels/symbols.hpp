// The kernels of binding and of code books.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

enum class Use : std::uint8_t { bind, correlate, invert };

// Multiplies a spectrum by each key's. `out` may be `bins`.
inline void multiply(Team t, const float* bins, const float* keys, float* out, int count, int rows, Use use,
                     float scale) {
  for (int row = 0; row < rows; ++row, keys += 2 * count, bins = out, scale = 1) {
    for (const int i : t.elements()) {
      float re = keys[2 * i];
      float im = use == Use::bind ? keys[2 * i + 1] : -keys[2 * i + 1];
      if (use == Use::invert) {
        const float square = re * re + im * im;
        re = square < 1e-10F ? 0 : re / square;
        im = square < 1e-10F ? 0 : im / square;
      }
      const float x = scale * bins[2 * i], y = scale * bins[2 * i + 1];
      out[2 * i] = x * re - y * im;
      out[2 * i + 1] = x * im + y * re;
    }
  }
}

inline void fold(Team t, const float* linear, float* out, int offset) {
  for (const int i : t.elements()) out[i] = linear[i] + linear[offset + i];
}

inline void look_up(Team t, const float* table, const float* offset, float* out, int symbol, int count,
                    int size) {
  const int moved = as_index(static_cast<float>(symbol) + std::rint(offset[0]), count);
  const float* row = table + (moved < 0 ? symbol : moved) * size;
  for (const int i : t.elements()) out[i] = row[i];
}

inline void agree(Team t, const float* table, const float* x, float* out, Combination mode, int first,
                  int size) {
  const float* row = table + (first + t.number()) * size;
  const float total = t.sum(size, [&](int i) { return combined(mode, row[i], x[i]); });
  if (t.leads()) out[t.number()] = total;
}

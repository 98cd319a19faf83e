// The kernels that the factory gives every operator. ranvier/sdk/primitives.hpp says what each does.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

// The type in which T is summed: unsigned for int, so that overflow wraps.
unsigned summed(int);
float summed(float);
template <class T>
using Summed = decltype(summed(T{}));

// Calls use(element) with the elements of the team's row. Stride 1 is instantiated apart, so that it
// vectorises.
template <class T, class Use>
auto with_row(Team t, const T* x, int offset, int stride, int pitch, Use use) {
  const T* row = x + offset + std::ptrdiff_t{t.number()} * pitch;
  if (stride == 1) return use([=](int i) { return row[i]; });
  return use([=](int i) { return row[std::ptrdiff_t{i} * stride]; });
}

template <class T>
void reduce_rows(Team t, const T* x, T* out, Reduction mode, int length, int offset, int stride, int pitch) {
  const T result = with_row(t, x, offset, stride, pitch, [&](auto element) {
    if (mode == Reduction::sum || mode == Reduction::mean) {
      const auto total = static_cast<T>(t.sum(length, [&](int i) -> Summed<T> { return element(i); }));
      return mode == Reduction::sum ? total : total / static_cast<T>(length);
    }
    const bool wants_least = mode == Reduction::min || mode == Reduction::argmin;
    const int best = wants_least ? t.least(length, element) : t.greatest(length, element);
    return mode == Reduction::min || mode == Reduction::max ? element(best) : static_cast<T>(best);
  });
  if (t.leads()) out[t.number()] = result;
}

template <class T>
void compare_rows(Team t, const T* a, const T* b, T* out, Likeness mode, int length, int offset, int stride,
                  int pitch) {
  const T result = with_row(t, a, offset, stride, pitch, [&](auto element) {
    const auto total = [&](auto term) {
      return static_cast<T>(
          t.sum(length, [&](int i) { return term(Summed<T>(element(i)), Summed<T>(b[i])); }));
    };
    if (mode == Likeness::distance_sq) return total([](auto x, auto y) { return (x - y) * (x - y); });
    const T dot = total([](auto x, auto y) { return x * y; });
    if (mode == Likeness::dot) return dot;
    const double squares[] = {1.0 * total([](auto x, auto) { return x * x; }),
                              1.0 * total([](auto, auto y) { return y * y; })};
    return static_cast<T>(
        squares[0] <= 1e-12 || squares[1] <= 1e-12 ? 0 : dot / std::sqrt(squares[0] * squares[1]));
  });
  if (t.leads()) out[t.number()] = result;
}

constexpr auto reduce = &reduce_rows<float>;
constexpr auto reduce_ints = &reduce_rows<int>;
constexpr auto compare = &compare_rows<float>;
constexpr auto compare_ints = &compare_rows<int>;

inline void sum_complex(Team t, const float* a, const float* b, float* out, bool has_b, int length,
                        int offset, int stride, int pitch) {
  for (int part = 0; part < 2; ++part) {
    const float total = t.sum(length, [&](int i) {
      const float* x = a + 2 * (offset + std::ptrdiff_t{t.number()} * pitch + std::ptrdiff_t{i} * stride);
      if (!has_b) return x[part];
      return part == 0 ? x[0] * b[2 * i] + x[1] * b[2 * i + 1] : x[1] * b[2 * i] - x[0] * b[2 * i + 1];
    });
    if (t.leads()) out[2 * t.number() + part] = total;
  }
}

inline void fill(Team t, float* out, float value) {
  for (const int i : t.elements()) out[i] = value;
}

inline void copy(Team t, const float* x, float* out, int offset) {
  for (const int i : t.elements()) out[offset + i] = x[i];
}

inline void transpose(Team t, const float* x, float* out, int columns, int pitch) {
  for (const int row : t.elements()) {
    for (int column = 0; column < columns; ++column) out[column * pitch + row] = x[row * columns + column];
  }
}

// A power with no coefficient is left out, so that an infinity does not become NaN.
inline void polynomial(Team t, const float* x, float* out, float a0, float a1, float a2, float a3) {
  for (const int i : t.elements()) {
    const float above_1 = a3 == 0 ? a2 : a3 * x[i] + a2;
    const float above_0 = a3 == 0 && a2 == 0 ? a1 : above_1 * x[i] + a1;
    out[i] = a3 == 0 && a2 == 0 && a1 == 0 ? a0 : above_0 * x[i] + a0;
  }
}

inline void combine(Team t, const float* a, const float* b, float* out, Combination mode, int operands,
                    int a_stride, int b_stride) {
  if (a_stride == 1 && b_stride == 1 && mode == Combination::add) {
    for (const int i : t.elements()) out[i] = a[i] + b[i];
    return;
  }
  for (const int i : t.elements()) out[i] = combined(mode, a[i * a_stride], b[i * b_stride], operands);
}

inline void normalize(Team t, const float* x, float* out, int length) {
  const float divisor = unit_divisor(t.sum(length, [&](int i) { return x[i] * x[i]; }));
  for (const int i : t.each(length)) out[i] = x[i] / divisor;
}

inline void gather(Team t, const float* source, const float* indices, float* out, int cells) {
  for (const int i : t.elements()) {
    const int at = as_index(indices[i], cells);
    out[i] = at < 0 ? 0 : source[at];
  }
}

// Scales the indexed cells to a unit vector, each once. `marks` is scratch, and all 0 before and after.
inline void normalize_cells(const float* indices, int count, float* cells, int* marks, int size) {
  const auto for_each_distinct = [&](int mark, auto visit) {
    for (int i = 0; i < count; ++i) {
      const int at = as_index(indices[i], size);
      if (at >= 0 && std::exchange(marks[at], mark) != mark) visit(cells[at]);
    }
  };
  double square = 0;
  for_each_distinct(1, [&](double cell) { square += cell * cell; });
  for_each_distinct(0,
                    [divisor = unit_divisor(static_cast<float>(square))](float& cell) { cell /= divisor; });
}

// Each cell has one thread, since writes to a repeated index must keep their order.
inline void scatter(Team t, const float* values, const float* indices, float* cells, int* marks,
                    Scattering mode, int count, int size, float gain, int run) {
  for (int i = 0; i < count; ++i) {
    if (const int at = as_index(indices[i], size); at >= 0 && t.owns(at)) {
      const float value = gain * values[i];
      cells[at] = mode == Scattering::replace ? value
                  : mode == Scattering::add   ? cells[at] + value
                                              : cells[at] - value;
    }
    if (run == 0 || (i + 1) % run != 0) continue;
    t.sync();
    if (t.leads()) normalize_cells(indices + i + 1 - run, run, cells, marks, size);
    t.sync();
  }
}

// The kernels that the factory gives every operator. ranvier/sdk/primitives.hpp says what each does.
#include <algorithm>
#include <array>
#include <cstddef>
#include <ranvier/sdk/modes.hpp>
#include <ranvier/sdk/module.hpp>

#include "factory/algebra.hpp"

using namespace ranvier;

namespace {

// Ints wrap.
template <class T>
using Summed = std::conditional_t<std::is_same_v<T, int>, unsigned, T>;

// Calls use(element) with the elements of the team's row. Neighbours have a version of their own, for
// vectors.
template <class T, class Use>
auto with_row(Team t, const T* x, int offset, int stride, int pitch, Use use) {
  const T* row = x + offset + std::ptrdiff_t{t.number()} * pitch;
  if (stride == 1) return use([=](int i) { return row[i]; });
  return use([=](int i) { return row[std::ptrdiff_t{i} * stride]; });
}

template <class T>
void reduce(Team t, const T* x, T* out, Reduction mode, int length, int offset, int stride, int pitch) {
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
void compare(Team t, const T* a, const T* b, T* out, Likeness mode, int length, int offset, int stride,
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

// The dot product of each row with b. Several rows at once keep more of memory's lines on their way.
void dots(Team /*t*/, const float* a, const float* b, float* out, int count, int length, int offset,
          int pitch) {
  constexpr int together = 8;
  using Lanes = float __attribute__((vector_size(32), aligned(4), may_alias));
  constexpr int lanes = sizeof(Lanes) / sizeof(float);
  for (int first = 0; first < count; first += together) {
    std::array<const float*, together> rows{};
    for (int r = 0; r < together; ++r)
      rows[r] = a + offset + std::ptrdiff_t{std::min(first + r, count - 1)} * pitch;
    Lanes sums[together] = {};
    int i = 0;
    for (; i + lanes <= length; i += lanes) {
      for (int r = 0; r < together; ++r)
        sums[r] += *reinterpret_cast<const Lanes*>(rows[r] + i) * *reinterpret_cast<const Lanes*>(b + i);
    }
    for (int r = 0; r < together && first + r < count; ++r) {
      float total = 0;
      for (int lane = 0; lane < lanes; ++lane) total += sums[r][lane];
      for (int rest = i; rest < length; ++rest) total += rows[r][rest] * b[rest];
      out[first + r] = total;
    }
  }
}

void sum_complex(Team t, const float* a, const float* b, float* out, bool has_b, int length, int offset,
                 int stride, int pitch) {
  for (int part = 0; part < 2; ++part) {
    const float total = t.sum(length, [&](int i) {
      const float* x = a + 2 * (offset + std::ptrdiff_t{t.number()} * pitch + std::ptrdiff_t{i} * stride);
      if (!has_b) return x[part];
      return part == 0 ? x[0] * b[2 * i] + x[1] * b[2 * i + 1] : x[1] * b[2 * i] - x[0] * b[2 * i + 1];
    });
    if (t.leads()) out[2 * t.number() + part] = total;
  }
}

void fill(Team t, float* out, float value) {
  for (const int i : t.elements()) out[i] = value;
}

void copy(Team t, const float* x, float* out, int offset) {
  for (const int i : t.elements()) out[offset + i] = x[i];
}

void transpose(Team t, const float* x, float* out, int columns, int pitch) {
  for (const int row : t.elements()) {
    for (int column = 0; column < columns; ++column) out[column * pitch + row] = x[row * columns + column];
  }
}

// A power with no coefficient is left out, so that an infinity does not become NaN.
void polynomial(Team t, const float* x, float* out, float a0, float a1, float a2, float a3) {
  for (const int i : t.elements()) {
    const float above_1 = a3 == 0 ? a2 : a3 * x[i] + a2;
    const float above_0 = a3 == 0 && a2 == 0 ? a1 : above_1 * x[i] + a1;
    out[i] = a3 == 0 && a2 == 0 && a1 == 0 ? a0 : above_0 * x[i] + a0;
  }
}

void combine(Team t, const float* a, const float* b, float* out, Combination mode, int operands, int a_stride,
             int b_stride) {
  if (a_stride == 1 && b_stride == 1 && mode == Combination::add) {
    for (const int i : t.elements()) out[i] = a[i] + b[i];
    return;
  }
  for (const int i : t.elements()) out[i] = combined(mode, a[i * a_stride], b[i * b_stride], operands);
}

void normalize(Team t, const float* x, float* out, int length) {
  const float divisor = unit_divisor(t.sum(length, [&](int i) { return x[i] * x[i]; }));
  for (const int i : t.each(length)) out[i] = x[i] / divisor;
}

void gather(Team t, const float* source, const float* indices, float* out, int cells) {
  for (const int i : t.elements()) {
    const int at = as_index(indices[i], cells);
    out[i] = at < 0 ? 0 : source[at];
  }
}

// `marks` is all 0 before and after.
void normalize_cells(const float* indices, int count, float* cells, int* marks, int size) {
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

// One thread does it all, since repeats must come in order.
void scatter(Team t, const float* values, const float* indices, float* cells, int* marks, Scattering mode,
             int count, int size, float gain, int run) {
  for (int i = 0; t.leads() && i < count; ++i) {
    if (const int at = as_index(indices[i], size); at >= 0) {
      const float value = gain * values[i];
      cells[at] = mode == Scattering::replace ? value
                  : mode == Scattering::add   ? cells[at] + value
                                              : cells[at] - value;
    }
    if (run != 0 && (i + 1) % run == 0) normalize_cells(indices + i + 1 - run, run, cells, marks, size);
  }
}

const Module primitives{
    "primitives",
    {entry<&reduce<float>>("reduce"), entry<&reduce<int>>("reduce_ints"), entry<&compare<float>>("compare"),
     entry<&compare<int>>("compare_ints"), entry<&dots>("dots"), entry<&sum_complex>("sum_complex"),
     entry<&fill>("fill"), entry<&copy>("copy"), entry<&transpose>("transpose"),
     entry<&polynomial>("polynomial"), entry<&combine>("combine"), entry<&normalize>("normalize"),
     entry<&gather>("gather"), entry<&scatter>("scatter"), entry<&kernels::matmul>("matmul"),
     entry<&kernels::fft>("fft"), entry<&kernels::inverse_fft>("inverse_fft")}};

}  // namespace

extern "C" __attribute__((visibility("default"))) const ranvier_primitives ranvier_primitives_entry{
    RANVIER_PLUGIN_ABI, sizeof(ranvier_primitives), &primitives.table()};

// Launches the built-in kernels: reductions, element-wise operations, matrix products and FFTs. Their results
// stay on the device.
#pragma once

#include <array>
#include <ranvier/sdk/modes.hpp>
#include <ranvier/sdk/plan.hpp>

namespace ranvier {
inline namespace sdk {
namespace primitives {

// A strided view of a buffer: element i of row r is at offset + r * pitch + i * stride. For complex numbers
// the unit is a pair of floats.
struct Runs {
  int length;
  int rows = 1;
  int offset = 0;
  int stride = 1;
  int pitch = length * stride;
};

inline Kernel named(const Plan& p, const char* entry) { return p.kernel("primitives", entry); }
// A kernel that calls a library of the device, such as cuBLAS or cuFFT.
inline Kernel from_library(const Plan& p, const char* entry) { return p.kernel("algebra", entry); }

template <class T>
void require_runs(const Plan& p, const Buffer<T>& x, const Runs& runs, int each = 1) {
  const std::int64_t last = runs.offset + (runs.rows - 1LL) * runs.pitch + (runs.length - 1LL) * runs.stride;
  if (runs.length < 1 || runs.offset < 0 || runs.stride < 0 || runs.pitch < 0 || (last + 1) * each > x.size())
    p.fail("it reads up to number {} of a buffer that has {}", (last + 1) * each - 1, x.size());
}

template <class T>
void require_size(const Plan& p, const Buffer<T>& x, std::int64_t size) {
  if (x.size() != size) p.fail("it gives a primitive a buffer of {} numbers in place of {}", x.size(), size);
}

// One result for each row. A sum of ints wraps, and their mean rounds toward 0.
template <class T>
void reduce(const Plan& p, Reduction mode, const Buffer<T>& x, const Runs& runs, const Buffer<T>& out) {
  require_runs(p, x, runs);
  require_size(p, out, runs.rows);
  named(p, std::is_same_v<T, int> ? "reduce_ints" : "reduce")
      .grid(runs.rows)
      .launch(x, out, mode, runs.length, runs.offset, runs.stride, runs.pitch);
}

// Compares each row of `a` with all of `b`. The cosine is for floats only.
template <class T>
void compare(const Plan& p, Likeness mode, const Buffer<T>& a, const Runs& runs, const Buffer<T>& b,
             const Buffer<T>& out) {
  require_runs(p, a, runs);
  require_size(p, b, runs.length);
  require_size(p, out, runs.rows);
  if (std::is_same_v<T, int> && mode == Likeness::cosine) p.fail("it asks for the cosine of ints");
  // Longer rows need the wider sums of the general kernel.
  if (std::is_same_v<T, float> && !p.is_for_gpu() && mode == Likeness::dot && runs.stride == 1 &&
      runs.rows >= 8 && runs.length <= 1 << 15)
    return from_library(p, "dots").grid(1).launch(a, b, out, runs.rows, runs.length, runs.offset, runs.pitch);
  named(p, std::is_same_v<T, int> ? "compare_ints" : "compare")
      .grid(runs.rows)
      .launch(a, b, out, mode, runs.length, runs.offset, runs.stride, runs.pitch);
}

// Sums the complex numbers of each row. With `b`, it sums their products with the conjugates of `b`.
inline void sum_complex(const Plan& p, const Floats& a, const Runs& runs, const Floats& out,
                        const Floats* b = nullptr) {
  require_runs(p, a, runs, 2);
  require_size(p, out, 2LL * runs.rows);
  if (b != nullptr) require_size(p, *b, 2LL * runs.length);
  named(p, "sum_complex")
      .grid(runs.rows)
      .launch(a, b != nullptr ? *b : a, out, b != nullptr, runs.length, runs.offset, runs.stride, runs.pitch);
}

inline void fill(const Plan& p, const Floats& out, double value) {
  named(p, "fill").cover(out.size()).launch(out, value);
}

// Copies all of x into `out`, starting at `offset`.
inline void copy(const Plan& p, const Floats& x, const Floats& out, int offset = 0) {
  require_runs(p, out, {x.size(), 1, offset});
  named(p, "copy").cover(x.size()).launch(x, out, offset);
}

// `out` has a row for each column of x, and its rows may be padded.
inline void transpose(const Plan& p, const Floats& x, const Floats& out) {
  if (x.handle == out.handle || out.length(0) != x.length(1) || out.length(1) < x.length(0))
    p.fail("it transposes {} into itself or into {}", x.shape(), out.shape());
  named(p, "transpose").cover(x.length(0)).launch(x, out, x.length(1), out.length(1));
}

// Computes a[0] + a[1] x + a[2] x^2 + a[3] x^3. `out` may be x, here and in `combine` and `normalize`.
inline void polynomial(const Plan& p, const Floats& x, const std::array<double, 4>& a, const Floats& out) {
  require_size(p, out, x.size());
  named(p, "polynomial").cover(x.size()).launch(x, out, a[0], a[1], a[2], a[3]);
}

// An operand of one element is broadcast.
inline void combine(const Plan& p, Combination mode, const Floats& a, const Floats& b, const Floats& out,
                    int operands = 2) {
  for (const Floats* x : {&a, &b}) require_size(p, *x, x->size() == 1 ? 1 : out.size());
  named(p, "combine").cover(out.size()).launch(a, b, out, mode, operands, a.size() != 1, b.size() != 1);
}

inline void normalize(const Plan& p, const Floats& x, const Floats& out) {
  require_size(p, out, x.size());
  named(p, "normalize").grid(1).launch(x, out, x.size());
}

inline void gather(const Plan& p, const Floats& source, const Floats& indices, const Floats& out) {
  require_size(p, out, indices.size());
  named(p, "gather").cover(out.size()).launch(source, indices, out, source.size());
}

// Scatters gain * values to `cells` at the indices, in order. If `run` is not 0, the distinct cells that each
// `run` consecutive indices name are then normalised to unit length.
inline void scatter(const Plan& p, Scattering mode, const Floats& values, const Floats& indices,
                    const Floats& cells, double gain = 1, int run = 0) {
  require_size(p, indices, values.size());
  const Ints marks = p.hidden<int>(run == 0 ? Lengths{1} : cells.lengths);
  named(p, "scatter")
      .grid(1)
      .launch(values, indices, cells, marks, mode, values.size(), cells.size(), gain, run);
}

// [m, k] times [k, n].
inline void matmul(const Plan& p, const Floats& a, const Floats& b, const Floats& out, int m, int k, int n) {
  if (n == 1) return compare(p, Likeness::dot, a, {k, m}, b, out);
  require_size(p, a, 1LL * m * k);
  require_size(p, b, 1LL * k * n);
  require_size(p, out, 1LL * m * n);
  from_library(p, "matmul").grid(1).launch(a, b, out, m, k, n);
}

// The unscaled DFT of each row of `length` reals: its first length / 2 + 1 complex bins.
inline Floats fft(const Plan& p, const Floats& x, int length) {
  const int rows = x.size() / length;
  require_size(p, x, 1LL * rows * length);
  Floats bins = p.hidden({static_cast<Index>(rows), length / 2 + 1U, 2});
  from_library(p, "fft").grid(rows).launch(x, bins, length);
  return bins;
}

// The unscaled inverse of `fft` for one row, so the result is too large by a factor of the length. It
// overwrites `bins`.
inline void inverse_fft(const Plan& p, const Floats& bins, const Floats& out) {
  require_size(p, bins, 2 * (out.size() / 2 + 1LL));
  from_library(p, "inverse_fft").grid(1).launch(bins, out, out.size());
}

}  // namespace primitives
}  // namespace sdk
}  // namespace ranvier

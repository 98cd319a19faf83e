// The thread model of operators' kernels. A kernel is a function of a Team, buffers and numbers.
#pragma once

#include <cmath>

namespace ranvier {
inline namespace sdk {

// The threads at one position of a launch's grid: a thread block on a GPU, and one SIMD thread on a CPU. So a
// kernel takes its indices from the team, and calls `sync` before it reads what other threads wrote.
class Team {
 public:
  class Indices {
   public:
    struct Iterator {
      int operator*() const { return at; }
      void operator++() { ++at; }
      bool operator!=(const Iterator& end) const { return at < end.at; }
      int at;
    };
    explicit Indices(int count) : count_(count) {}
    [[nodiscard]] Iterator begin() const { return {0}; }
    [[nodiscard]] Iterator end() const { return {count_}; }

   private:
    int count_;
  };

  Team(int elements, int number) : elements_(elements), number_(number) {}

  // The elements that this thread handles, in a launch made with `cover`.
  [[nodiscard]] Indices elements() const { return Indices(elements_); }

  // The other members are for a launch made with `grid`.
  [[nodiscard]] int number() const { return number_; }
  // This thread's indices in 0..count-1. Equal counts give a thread the same indices.
  [[nodiscard]] Indices each(int count) const { return Indices(count); }
  // `owns` and `leads` are each true for exactly one thread of the team.
  [[nodiscard]] bool owns(int /*index*/) const { return true; }
  [[nodiscard]] bool leads() const { return true; }
  void sync() const {}

  // Reductions over the team. Every thread must call them, and gets the result. Terms are combined in a fixed
  // order.
  template <class Term>
  [[nodiscard]] auto sum(int count, Term term) const {
    using Number = decltype(term(0));
    using Wide = decltype(widened(Number{}));
    constexpr int run = 256 * lanes;  // short enough for a float's precision
    Wide total = 0;
    int i = 0;
    while (count - i >= lanes) {
      Number partial[lanes] = {};
      const int last = count - i > run ? i + run - lanes : count - lanes;
      for (; i <= last; i += lanes) {
        // g++ 12 with AVX2 miscompiles a term with a conditional load if this loop is unrolled first.
#pragma GCC unroll 1
        for (int lane = 0; lane < lanes; ++lane) partial[lane] += term(i + lane);
      }
      for (int half = lanes / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; ++lane) partial[lane] += partial[lane + half];
      }
      total += partial[0];
    }
    for (; i < count; ++i) total += term(i);
    return static_cast<Number>(total);
  }

  // Arg-min and arg-max. Ties go to the lowest index, and a NaN wins only if all terms are NaN.
  template <class Term>
  [[nodiscard]] int least(int count, Term term) const {
    return best(count, term, [](auto a, auto b) { return a < b; });
  }
  template <class Term>
  [[nodiscard]] int greatest(int count, Term term) const {
    return best(count, term, [](auto a, auto b) { return a > b; });
  }

 private:
  static constexpr int lanes = 16;

  static double widened(float);
  template <class Number>
  static Number widened(Number);

  template <class Term, class Beats>
  static int best(int count, Term term, Beats beats) {
    int index = 0;
    auto value = term(0);
    for (int i = 1; i < count; ++i) {
      const auto next = term(i);
      if (!beats(next, value) && (!std::isnan(value) || std::isnan(next))) continue;
      value = next;
      index = i;
    }
    return index;
  }

  int elements_;
  int number_;
};

}  // namespace sdk
}  // namespace ranvier

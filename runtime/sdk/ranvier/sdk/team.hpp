// What an operator's kernel is written against. A kernel is a function of a Team, buffers and numbers.
#pragma once

#include <cmath>

namespace ranvier {
inline namespace sdk {

// The threads that share one place in a launch's grid. On a CPU a team is one thread with vector lanes, and
// on a GPU it is a block. So a kernel takes its indices from the team, and syncs before it reads what others
// wrote.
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

  // In a launch that covers elements: this thread's.
  [[nodiscard]] Indices elements() const { return Indices(elements_); }

  // The rest is for a launch with a grid.
  [[nodiscard]] int number() const { return number_; }
  // This thread's share of 0..count-1, which is the same for the same count.
  [[nodiscard]] Indices each(int count) const { return Indices(count); }
  // Each of these is true for one thread.
  [[nodiscard]] bool owns(int /*index*/) const { return true; }
  [[nodiscard]] bool leads() const { return true; }
  void sync() const {}

  // Every thread calls these, waits for the others and gets the result. Their order is fixed.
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
        // Unrolled first, a term that loads under a condition comes out wrong with g++ 12 and AVX2.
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

  // The index of the best term: of equals the lowest, and a NaN only if all are.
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

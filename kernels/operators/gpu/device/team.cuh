// ranvier/sdk/team.hpp on a GPU, where a team is a block. That file explains the members.
#pragma once

#include <cmath>

namespace ranvier {
inline namespace sdk {

class Team {
 public:
  struct Indices {
    struct Iterator {
      int operator*() const { return static_cast<int>(at); }
      void operator++() { at += pitch; }
      bool operator!=(const Iterator& end) const { return at < end.at; }
      unsigned at, pitch;
    };
    Iterator begin() const { return {first, pitch}; }
    Iterator end() const { return {static_cast<unsigned>(max(count, 0))}; }

    unsigned first, pitch;
    int count;
  };

  explicit Team(int elements) : elements_(elements) {}

  Indices elements() const {
    return {blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x, elements_};
  }
  int number() const { return static_cast<int>(blockIdx.x); }
  Indices each(int count) const { return {threadIdx.x, blockDim.x, count}; }
  bool owns(int index) const { return (index & (blockDim.x - 1)) == threadIdx.x; }
  bool leads() const { return threadIdx.x == 0; }
  void sync() const { __syncthreads(); }

  template <class Term>
  auto sum(int count, Term term) const {
    using Number = decltype(term(0));
    using Wide = decltype(widened(Number{}));
    constexpr int together = 8;  // unrolled, so that several loads are in flight
    const unsigned end = max(count, 0);
    Wide own = 0;
    unsigned i = threadIdx.x;
    for (; i + (together - 1) * blockDim.x < end; i += together * blockDim.x) {
      Number part = 0;
#pragma unroll
      for (int j = 0; j < together; ++j) part += term(static_cast<int>(i + j * blockDim.x));
      own += part;
    }
    for (; i < end; i += blockDim.x) own += term(static_cast<int>(i));
    return static_cast<Number>(join_all(own, Wide{}, [](Wide a, Wide b) { return a + b; }));
  }

  template <class Term>
  int least(int count, Term term) const {
    return best(count, term, [](auto a, auto b) { return a < b; });
  }
  template <class Term>
  int greatest(int count, Term term) const {
    return best(count, term, [](auto a, auto b) { return a > b; });
  }

 private:
  static double widened(float);
  template <class Number>
  static Number widened(Number);

  // A butterfly reduction. `join` is commutative, so all threads of a warp end with one value.
  template <class T, class Join>
  static T join_warp(T own, Join join) {
    struct Words {
      int of[sizeof(T) / sizeof(int)];
    };
    for (int distance = 16; distance != 0; distance /= 2) {
      Words other = std::bit_cast<Words>(own);
      for (int& word : other.of) word = __shfl_xor_sync(0xffffffff, word, distance);
      own = join(own, std::bit_cast<T>(other));
    }
    return own;
  }

  template <class T>
  static T* of_warps() {
    __shared__ T values[32];
    return values;
  }

  template <class T, class Join>
  static T join_all(T own, T nothing, Join join) {
    own = join_warp(own, join);
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warps<T>()[threadIdx.x / 32] = own;
    __syncthreads();
    return join_warp(threadIdx.x % 32 < blockDim.x / 32 ? of_warps<T>()[threadIdx.x % 32] : nothing, join);
  }

  template <class Value>
  struct Candidate {
    Value value;
    int index;  // negative for none
  };

  template <class Term, class Beats>
  int best(int count, Term term, Beats beats) const {
    using One = Candidate<decltype(term(0))>;
    const auto better = [&](One a, One b) {
      if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
      const auto outranks = [&](auto x, auto y) { return beats(x, y) || (x == x && y != y); };
      return outranks(a.value, b.value) || (!outranks(b.value, a.value) && a.index < b.index) ? a : b;
    };
    const One none{{}, -1};
    One own = none;
    for (const int i : each(count)) own = better(own, One{term(i), i});
    return max(join_all(own, none, better).index, 0);
  }

  int elements_;
};

}  // namespace sdk
}  // namespace ranvier

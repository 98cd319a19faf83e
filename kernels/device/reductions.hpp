// The opcodes REDUCE_SUM, REDUCE_MIN and REDUCE_MAX, on every target.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

enum class Fold : unsigned char { sum, min, max };

template <Fold How, class Number>
inline RANVIER_BODY Number folded(Number a, Number b) {
  if constexpr (How == Fold::sum) return add(a, b);
  return How == Fold::min ? min(a, b) : max(a, b);
}

// Returns the word as it was. `IsShared` says that other workers fold into it too.
template <Fold How, bool IsShared>
inline RANVIER_BODY int fold_word(int* word, int value) {
#ifdef __CUDACC__
  if constexpr (How == Fold::sum) return atomicAdd(word, value);
  return How == Fold::min ? atomicMin(word, value) : atomicMax(word, value);
#else
  if constexpr (!IsShared) {
    const int before = *word;
    *word = folded<How>(before, value);
    return before;
  }
  if constexpr (How == Fold::sum) return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
  int before = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (folded<How>(before, value) != before &&
         !__atomic_compare_exchange_n(word, &before, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return before;
#endif
}

// A sum's carries lie `stride` words further on.
template <Fold How, bool IsShared>
inline RANVIER_BODY void fold_term(int* cell, I64 stride, I64 term) {
  if (How == Fold::sum && term == 0) return;
  const int before = fold_word<How, IsShared>(cell, static_cast<int>(term));
  if constexpr (How == Fold::sum) {
    if (const int carry = core::carry_of(before, term); carry != 0)
      fold_word<How, IsShared>(cell + stride, carry);
  }
}

// Lanes from `size` on only pad a tile. A vector's terms all go to one cell if `IsOneCell`, and otherwise to
// neighbouring cells of the worker's own.
template <Fold How, bool IsShared, bool IsOneCell, class Lanes>
inline RANVIER_BODY void reduce(Lanes targets, int size, int* cell, I64 stride, decltype(targets) terms) {
  if constexpr (sizeof targets == sizeof(int)) {
    if (targets < size) fold_term<How, IsShared>(cell, stride, terms);
  } else if constexpr (IsOneCell) {
    if (targets.v[0] >= size) return;
    I64 total = terms.v[0];
    for (unsigned i = 1; i < sizeof targets / sizeof(int) && targets.v[i] < size; ++i)
      total = How == Fold::sum ? total + terms.v[i] : folded<How>(static_cast<int>(total), int{terms.v[i]});
    fold_term<How, IsShared>(cell, stride, total);
  } else {
    const Lanes before = load(targets, cell, 0);
    const Lanes after = folded<How>(before, terms);
    store(targets, cell, 0, after);
    if constexpr (How == Fold::sum) {
      const Lanes carries = select(add_wrapped(before, terms, after), bit_or(sar(terms, 31), 1), 0);
      accumulate(targets, cell + stride, carries);
    }
  }
}

}  // namespace ranvier::device

// The CPU's primitives: loops over lanes, barriers and lists. A worker is one thread. cuda.cuh has the same
// names.
#pragma once

#include "device/wide.hpp"
#include "device/worker.hpp"

extern "C" int sched_yield() noexcept;
extern "C" int clock_gettime(int clock, void* time) noexcept;

#define RANVIER_STAGE inline
#define RANVIER_CALLED_STAGE static __attribute__((flatten, noinline))
#define RANVIER_BODY __attribute__((always_inline))

namespace ranvier::device {

constexpr int warp_count = 1;
constexpr int warp() { return 0; }
constexpr bool all_in_warp(bool holds) { return holds; }

inline int* shared_of(const auto& /*w*/) { return nullptr; }

// Every worker calls every stage, so the tile may be empty.
constexpr Tile own_tile(const auto& w, const Tiling tiling) { return tile_of(w, tiling); }

RANVIER_LANEWISE Wide as_lanes(Wide value) { return value; }
RANVIER_LANEWISE Truth as_lanes(Truth value) { return value; }

template <class T>
T load_readonly(const T* at) {
  return *at;
}

inline void prefetch(const int* /*first*/, int /*count*/) {}

template <int Size>
int look_up(const int* table, int element) {
  return table[element];
}

// As random_bits. The lanes' Philox blocks lie in `words`, a stride apart: see passes/cache_draws.cpp.
RANVIER_LANEWISE Wide cached_draw(const auto& w, int* words, I64 stride, U64 stream, U64 step, Wide source,
                                  Wide target, int ordinal, int iter, int draw) {
  if (step % 4 == 0 || step == w.launch.steps_done + 1) {
    philox_lanes(stream, step, source.v, target.v, Wide(ordinal).v, iter, draw, [&](auto word) RANVIER_BODY {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) store(Wide{}, words, i * stride, word(i));
    });
  }
  return load(Wide{}, words, static_cast<I64>(step % 4) * stride);
}

RANVIER_LANEWISE void accumulate(Wide lanes, int* sums, Wide value) {
  store(lanes, sums, 0, add(load(lanes, sums, 0), value));
}

inline void accumulate(int /*lanes*/, int* sum, int value) { *sum = add(*sum, value); }

inline void tell_host(int* flag) {  // NOLINT(readability-non-const-parameter)
  __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
}

// Most runs never have a carry, and their updates need not bring the carries into the cache.
inline bool may_have_carries(const auto& w) {
  return __atomic_load_n(&w.launch.alerts->has_carried, __ATOMIC_RELAXED) != 0;
}

inline unsigned last_watched_step(const auto& w) { return w.last_watched_step; }
inline void note_large_sum(const auto& w) { w.last_watched_step = w.launch_step() + w.watched_steps; }

// Returns whether the sum wrapped. Left to itself, g++ takes three instructions for the addition.
inline bool add_in_place(int& sum, int term) {
#ifdef __x86_64__
  bool has_wrapped = false;
  asm("addl %2, %0" : "+m"(sum), "=@cco"(has_wrapped) : "r"(term));
  return has_wrapped;
#else
  return __builtin_add_overflow(sum, term, &sum);
#endif
}

// As `accumulate`, and counts `factor` in the carries for each 2^32 that the sum loses.
template <class W>
void accumulate_exactly(const W& w, int /*lanes*/, int* sum, int* carries, auto value, int factor) {
  const auto low = static_cast<int>(value);
  if constexpr (W::watches_sums) {
    *sum = add(*sum, low);
    if (__builtin_expect(w.is_small(value, *sum), 1)) return;
    note_large_sum(w);
  } else {
    if (__builtin_expect(!add_in_place(*sum, low), 1) && __builtin_expect(low == value, 1)) return;
  }
  const int carry = core::carry_of(sub(*sum, low), value);
  if (carry == 0) return;
  *carries = add(*carries, mul(carry, factor));
  tell_host(&w.launch.alerts->has_carried);
}

template <class W>
RANVIER_LANEWISE void accumulate_exactly(const W& w, Wide lanes, int* sums, int* carries, Wide value,
                                         int factor) {
  const Wide before = load(lanes, sums, 0);
  const Wide after = add(before, value);
  store(lanes, sums, 0, after);
  if constexpr (W::watches_sums) {
    const Wide raised = bit_or(add(value, w.sum_limit), add(after, w.sum_limit));
    if (__builtin_expect(!any(bit_and(raised, -2 * w.sum_limit)), 1)) return;
    note_large_sum(w);
  }
  const Wide has_wrapped = sar(bit_and(bit_xor(before, after), bit_xor(value, after)), 31);
  if (__builtin_expect(!any(has_wrapped), 1)) return;
  accumulate(lanes, carries, select(has_wrapped, select(lt(value, 0), Wide(-factor), Wide(factor)), 0));
  tell_host(&w.launch.alerts->has_carried);
}

RANVIER_LANEWISE void accumulate_exactly(const auto& w, Wide /*lanes*/, int* sums, int* carries,
                                         WideExact value, int factor) {
  for (int i = 0; i < vector_lanes; ++i)
    accumulate_exactly(w, 0, sums + i, carries + i, (i % 2 == 0 ? value.even : value.odd)[i / 2], factor);
}

// For one lane, the processor's overflow flag says this sooner than the arithmetic of checks.hpp.
inline int mul_wrapped(int a, int b, int low) { return __builtin_mul_overflow(a, b, &low) ? 1 : 0; }

// Whether each value fits so many bits, with the sign. Only 0 fits 0 bits.
inline bool all_fit(const int* values, int count, int bits) {
  const int half = shr(shl(1, bits), 1);
  int raised = 0;
  for (int i = 0; i < count; ++i) raised |= add(values[i], half);
  return shr(raised, bits) == 0;
}

inline void note_overflow(const auto& w, int check, int neuron) {
  U64* const word = w.overflow_word(check);
  const U64 value = w.overflow_value(w.step, neuron);
  for (U64 seen = __atomic_load_n(word, __ATOMIC_RELAXED); seen < value;) {
    if (__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return tell_host(&w.launch.alerts->has_overflowed);
  }
}

RANVIER_LANEWISE Wide take(Wide lanes, int* sums) {
  const Wide values = load(lanes, sums, 0);
  store(lanes, sums, 0, 0);
  return values;
}

// The threads that share a loop; on a CPU, one.
struct Team {
  template <class Count, class Body>
  void each(Count count, Body body) const {
    for (Count i = 0; i < count; ++i) body(i);
  }

  // Calls body(lanes, i) on whole vectors, and then on the single lanes that are left.
  template <class Body>
  RANVIER_LANEWISE void each_vector(int count, Body body) const {
    int i = 0;
    for (; i + vector_lanes <= count; i += vector_lanes) body(Wide{}, i);
#pragma GCC unroll 1
    for (; i < count; ++i) body(0, i);
  }

  [[nodiscard]] bool leads() const { return true; }
  [[nodiscard]] U64 sum(U64 own) const { return own; }
  [[nodiscard]] U64 largest(U64 own) const { return own; }
};

inline Team all_threads() { return {}; }

inline void sync_worker() {}

// Yielding matters when there are more threads than processors.
template <class Done>
void spin_until(Done done) {
  for (unsigned spins = 0; !done(); ++spins) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    if (spins > 1024) sched_yield();
  }
}

// Each barrier adds 2^16 in all to the counter, so it never needs resetting.
template <class W>
void arrive(W& w) {
  w.barrier_epoch += 1 << 16;
  if (W::workers == 1) return;
  __atomic_add_fetch(w.barrier(), w.id == 0 ? (1 << 16) - (W::workers - 1) : 1, __ATOMIC_RELEASE);
}

template <class W>
void await_grid(const W& w) {
  if (W::workers == 1) return;
  spin_until([&] {
    return static_cast<int>(__atomic_load_n(w.barrier(), __ATOMIC_ACQUIRE) - w.barrier_epoch) >= 0;
  });
}

inline void publish(const auto& w, U64* word, unsigned value) {  // NOLINT(readability-non-const-parameter)
  __atomic_store_n(word, w.tagged(value), __ATOMIC_RELAXED);
}

// Waits for two published words, and returns them as one number.
inline U64 await_pair(const auto& w, const U64* words) {
  U64 high = 0;
  U64 low = 0;
  spin_until([&] {
    high = __atomic_load_n(words, __ATOMIC_RELAXED);
    low = __atomic_load_n(words + 1, __ATOMIC_RELAXED);
    return w.is_fresh(high) && w.is_fresh(low);
  });
  return high << 32 | static_cast<unsigned>(low);
}

// Calls body(first lane, round) for each vector of a tile. `Lanes` is the size of a whole tile, or 0
// if that is not a constant.
template <int Lanes, class Body>
RANVIER_LANEWISE void each_lane(const Tile tile, int /*first_thread*/, Body body) {
  for (int i = 0; i < tile.count; i += vector_lanes) body(i, 0);
}

// Calls body(source) down a column, whose synapses lie a pitch of bytes apart.
template <int Count, class Body>
RANVIER_LANEWISE void each_source(const char* first, int pitch, Body body) {
  constexpr int bytes_ahead = 4096;
  constexpr int batch = 8;
  for (int done = 0; done < Count; done += batch) {
    for (int line = 0; line < batch * pitch; line += 64)
      __builtin_prefetch(first + static_cast<I64>(done) * pitch + line + bytes_ahead, 1);
#pragma GCC unroll 8
    for (int i = done; i < done + batch; ++i) {
      if (Count % batch == 0 || i < Count) body(i);
    }
  }
}

// Calls body(index of a word, its bits) for each 32 values.
template <class Body>
void each_nonzero_mask(const int* values, int count, Body body) {
  for (int first = 0; first < count; first += 32) {
    unsigned bits = 0;
    for (int i = 0; i < 32; i += vector_lanes) bits |= nonzero_bits(load(Wide{}, values, first + i).v) << i;
    body(first / 32, count - first < 32 ? bits & ((1U << (count - first)) - 1) : bits);
  }
}

// Calls body(index), with the whole worker, for each flag that is not 0.
template <class Body>
void each_flagged(const int* flags, int count, Body body) {
  each_nonzero_mask(flags, count, [&](int word, unsigned bits) {
    for (; bits != 0; bits &= bits - 1) body(word * 32 + __builtin_ctz(bits));
  });
}

constexpr int list_room = 4096;

struct Spikes {
  int count = 0;
  int ids[list_room];
  int payloads[list_room];

  [[nodiscard]] int id(int k) const { return ids[k]; }
  [[nodiscard]] int payload(int k) const { return payloads[k]; }

  void append(int id, int payload) {
    ids[count] = id;
    payloads[count++] = payload;
  }
};

// Lists the flags that are not 0, with their values as payloads, and calls body(list) for each batch. On a
// GPU a barrier follows each call, and with `WaitsFirst` one comes before it too.
template <bool WaitsFirst = false, class Body>
void with_flagged(auto& /*w*/, const int* flags, int count, Body body) {
  for (int first = 0; first < count; first += list_room) {
    Spikes list;
    each_flagged(flags + first, min(count - first, list_room),
                 [&](int i) { list.append(first + i, flags[first + i]); });
    if (list.count != 0) body(list);
  }
}

// Calls body(k, team) for each k below the count. On a GPU the teams work side by side.
template <int TeamSize, class Body>
void parallel_for(int count, int /*first_thread*/, Body body) {
  for (int k = 0; k < count; ++k) body(k, Team{});
}

// As parallel_for, with teams that can reduce runs of the given length.
template <class Body>
void parallel_for_runs(const auto& /*w*/, int count, int /*length*/, int first_thread, Body body) {
  parallel_for<1>(count, first_thread, body);
}

constexpr int longest_run = 64;

// The index of a synapse in a run that is only read. A GPU loads the whole run at once.
constexpr U64 run_place(U64 first, U64 offset) { return first + offset; }

// For each k below the count and each run of a tile's lanes, calls body(k, the run's first lane). A run
// starts at a multiple of its length, which is a power of two.
template <int Lanes, class Body>
RANVIER_LANEWISE void each_row_run(const Tile tile, int count, Body body) {
  // Backward, since delivery has often just been through the same rows.
  for (int first = (tile.count - 1) / 32 * 32; first >= 0; first -= 32) {
    for (int k = 0; k < count; ++k) body(k, first);
  }
}

// Calls visit with the offset of each vector in such a run.
template <class Visit>
RANVIER_LANEWISE void each_in_run(Visit visit) {
#pragma GCC unroll 8
  for (int i = 0; i < 32; i += vector_lanes) visit(i);
}

// For each k and each run, terms(k, whether it counts, the run's first lane) gives a function of a vector's
// offset. Their results add up to a `Total` for each vector, which goes to add_total(its first lane, the
// total). The tile is a multiple of `Grain` lanes.
template <int Lanes, int Grain, class Total, class Terms, class AddTotal>
RANVIER_LANEWISE void sum_rows(const Tile tile, int count, Terms terms, AddTotal add_total) {
  constexpr int lanes = vector_lanes > 4 && sizeof(Total) == sizeof(Wide) ? Grain : 32;
  for (int first = 0; first < tile.count; first += lanes) {
    Total totals[lanes / vector_lanes] = {};
    for (int k = 0; k < count; ++k) {
      const auto term = terms(k, true, first);
#pragma GCC unroll 8
      for (int i = 0; i < lanes; i += vector_lanes)
        totals[i / vector_lanes] = add(totals[i / vector_lanes], term(i));
    }
#pragma GCC unroll 8
    for (int i = 0; i < lanes; i += vector_lanes) add_total(first + i, totals[i / vector_lanes]);
  }
}

// As sum_rows, with exact totals: `narrow` gives terms in 32 bits, and `wide` in 64. The narrow ones serve if
// no total of the list's payloads times `greatest_weight` can overflow.
template <int Lanes, int Grain, bool IsGraded, class List, class Narrow, class Exact, class AddTotal>
RANVIER_LANEWISE void sum_rows_exactly(const Tile tile, const List& spikes, I64 greatest_weight,
                                       Narrow narrow, Exact wide, AddTotal add_total) {
  int bits = 0;  // no payload's size exceeds this by more than 1
  for (int k = 0; IsGraded && k < spikes.count; ++k) bits |= spikes.payload(k) ^ spikes.payload(k) >> 31;
  const I64 payloads = (I64{bits} + 1) * spikes.count;
  if (payloads <= 0x7fffffff && payloads * greatest_weight <= 0x7fffffff) {
    sum_rows<Lanes, Grain, Wide>(tile, spikes.count, narrow, add_total);
  } else {
    sum_rows<Lanes, Grain, WideExact>(tile, spikes.count, wide, add_total);
  }
}

inline U64 ticks() {
  constexpr int monotonic = 1;
  long time[2];  // a timespec, whose header would slow every compilation
  clock_gettime(monotonic, time);
  return time[0] * 1'000'000'000ULL + time[1];
}

inline void add_ticks(U64* total, U64 count) { *total += count; }

inline void start_worker(auto& w) {
  w.barrier_epoch = __atomic_load_n(w.barrier(), __ATOMIC_RELAXED) & ~0xffffU;
}
inline void end_worker(const auto& /*w*/) {}
inline void move_shared(const auto& /*w*/, bool /*inward*/) {}

}  // namespace ranvier::device

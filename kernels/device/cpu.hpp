// How a worker loops, meets the others and exchanges spikes on a CPU. cuda.cuh offers the same names.
#pragma once

#include "device/worker.hpp"

extern "C" int sched_yield() noexcept;

#ifdef __clang__
#define RANVIER_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define RANVIER_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace ranvier::device {

constexpr int* resident = nullptr;

template <class T>
T unchanging(const T* at) {
  return *at;
}

inline void accumulate(int& sum, int value) { sum = core::add(sum, value); }

// Threads that share a loop. Here it is always one, which uses vector lanes instead.
struct Team {
  // No iteration may touch what another writes.
  template <class Body>
  void each(int count, Body body) const {
    RANVIER_INDEPENDENT
    for (int i = 0; i < count; ++i) body(i);
  }

  // Iterations may accumulate into one place.
  template <class Count, class Body>
  void each_overlapping(Count count, Body body) const {
    for (Count i = 0; i < count; ++i) body(i);
  }

  [[nodiscard]] U64 sum(U64 own) const { return own; }
  [[nodiscard]] U64 largest(U64 own) const { return own; }
};

inline Team whole_worker(int /*rotation*/ = 0) { return {}; }

inline void sync_worker() {}

inline void sync_all_workers(const Worker& w) {
  if (worker_count == 1) return;
  unsigned* arrived = w.launch.barrier;
  unsigned* round = arrived + barrier_words / 2;
  const unsigned this_round = __atomic_load_n(round, __ATOMIC_RELAXED);
  if (__atomic_add_fetch(arrived, 1, __ATOMIC_ACQ_REL) == worker_count) {
    __atomic_store_n(arrived, 0, __ATOMIC_RELAXED);
    __atomic_store_n(round, this_round + 1, __ATOMIC_RELEASE);
  }
  // Yielding matters when there are more threads than processors.
  for (unsigned spins = 0; __atomic_load_n(round, __ATOMIC_ACQUIRE) == this_round; ++spins) {
    if (spins > 4096) sched_yield();
  }
}

// Calls body(index of a word, its bits) for each 32 values.
template <class Body>
void each_nonzero_mask(const int* values, int count, Body body) {
  const auto mask = [](const int* from, int length) {
    unsigned bits = 0;
#pragma GCC unroll 1
    for (int i = 0; i < length; ++i) bits |= (from[i] != 0 ? 1U : 0U) << i;
    return bits;
  };
  int i = 0;
  for (; i + 32 <= count; i += 32) body(i / 32, mask(values + i, 32));
  if (i < count) body(i / 32, mask(values + i, count - i));
}

// Calls body(index, team) for each flag that is not 0. With no flags, for every index.
template <class Body>
void share_flagged(const int* flags, int count, Body body) {
  if (flags == nullptr) {
    for (int i = 0; i < count; ++i) body(i, Team{});
    return;
  }
  each_nonzero_mask(flags, count, [&](int word, unsigned bits) {
    for (; bits != 0; bits &= bits - 1) body(word * 32 + __builtin_ctz(bits), Team{});
  });
}

// The same, with the whole worker for each.
template <class Body>
void each_flagged(const int* flags, int count, Body body) {
  share_flagged(flags, count, body);
}

// Calls body(index, team) for `count` runs of a length.
template <class Body>
void share_runs(int count, int /*length*/, Body body) {
  share_flagged(nullptr, count, body);
}

// Stores each neuron's payload, and sends those that are not 0.
template <class Payload>
void fire(Worker& w, const Tiling tiling, const Tile tile, int group, int /*rotation*/, int* spikes,
          Payload payload) {
  Team{}.each(tile.count, [&](int i) { spikes[i] = payload(tile.first + i); });
  U64* list = w.mailbox(w.id) + 1;
  unsigned* raster = w.launch.ports[group].raster;
  const U64 row = (w.step - w.launch.origin - 1) * raster_words(tiling.size);
  share_flagged(spikes, tile.count, [&](int i, Team) {
    const int neuron = tile.first + i;
    list[w.fired++] = U64{static_cast<unsigned>(spikes[i])} << 32 | (tiling.first_id + neuron);
    if (raster != nullptr) raster[row + neuron / 32] |= 1U << neuron % 32;
  });
}

struct Spikes {
  const U64* list;
  U64 count;
};

// Calls body(id, payload, team) for each spike.
template <int TeamSize, class Body>
void share_spikes(const Spikes spikes, int /*rotation*/, Body body) {
  for (U64 i = 0; i < spikes.count; ++i) {
    body(static_cast<int>(spikes.list[i]), static_cast<int>(spikes.list[i] >> 32), Team{});
  }
}

// Calls deliver(spikes) until this worker has seen every spike of the step.
template <class Meanwhile, class Deliver>
void exchange(Worker& w, Meanwhile meanwhile, Deliver deliver) {
  w.mailbox(w.id)[0] = w.fired;
  w.fired = 0;
  meanwhile();
  sync_all_workers(w);
  for (int sender = 0; sender < worker_count; ++sender) {
    deliver(Spikes{w.mailbox(sender) + 1, w.mailbox(sender)[0]});
  }
}

inline void run_worker(Worker& w);

extern "C" __attribute__((visibility("default"))) inline __attribute__((used)) void ranvier_run_steps(
    const Launch* launch, int id) {
  Worker w{*launch, id};
  run_worker(w);
}

}  // namespace ranvier::device

// How a worker loops, meets the others and exchanges spikes on a GPU. cpu.hpp explains the common names.
#pragma once

#include "device/worker.hpp"

namespace ranvier::device {

constexpr unsigned all_lanes = 0xffffffff;
constexpr int warp_count = block_threads / 32;

extern __shared__ int resident[];

inline int thread() { return static_cast<int>(threadIdx.x); }

template <class T>
T unchanging(const T* at) {
  return __ldg(at);
}

inline void accumulate(int& sum, int value) { atomicAdd(&sum, value); }

inline void sync_worker() { __syncthreads(); }

__shared__ U64 warp_results[warp_count];

// Only a warp or a whole block can reduce.
template <int Size>
struct Team {
  int lane;

  template <class Count, class Body>
  void each(Count count, Body body) const {
    for (Count i = lane; i < count; i += Size) body(i);
  }

  template <class Count, class Body>
  void each_overlapping(Count count, Body body) const {
    each(count, body);
  }

  template <class Join>
  U64 reduce(U64 own, Join join) const {
    for (int distance = 16; distance != 0; distance /= 2) {
      own = join(own, __shfl_xor_sync(all_lanes, own, distance));
    }
    if constexpr (Size > 32) {
      __syncthreads();
      if (thread() % 32 == 0) warp_results[thread() / 32] = own;
      __syncthreads();
      own = Team<32>{}.reduce(thread() % 32 < warp_count ? warp_results[thread() % 32] : 0, join);
    }
    return own;
  }

  U64 sum(U64 own) const {
    return reduce(own, [](U64 a, U64 b) { return a + b; });
  }
  U64 largest(U64 own) const {
    return reduce(own, [](U64 a, U64 b) { return a < b ? b : a; });
  }
};

// Short loops that follow each other start at different threads, so that they run side by side.
inline Team<block_threads> whole_worker(int rotation = 0) {
  return {(thread() - rotation) & (block_threads - 1)};
}

// The arrivals add up to 2^31, so the top bit turns over with the last one and nothing needs resetting.
inline void sync_all_workers(const Worker& w) {
  __syncthreads();
  if (worker_count == 1) return;
  if (thread() == 0) {
    __threadfence();
    const unsigned before = atomicAdd(w.launch.barrier, w.id == 0 ? 0x80000000U - (worker_count - 1) : 1);
    while (((before ^ *static_cast<volatile unsigned*>(w.launch.barrier)) >> 31) == 0) {
    }
    __threadfence();
  }
  __syncthreads();
}

template <class Body>
void each_nonzero_mask(const int* values, int count, Body body) {
  for (int i = thread(); i - thread() % 32 < count; i += block_threads) {
    const unsigned bits = __ballot_sync(all_lanes, i < count && values[i] != 0);
    if (thread() % 32 == 0) body(i / 32, bits);
  }
}

// This warp looks at the flags first, first + pitch, and so on.
template <class Body>
void scan_flags(const int* flags, int count, int first, int pitch, Body body) {
  for (; first < count; first += 32 * pitch) {
    const int own = first + thread() % 32 * pitch;
    unsigned bits = __ballot_sync(all_lanes, own < count && (flags == nullptr || flags[own] != 0));
    for (; bits != 0; bits &= bits - 1) body(first + (__ffs(static_cast<int>(bits)) - 1) * pitch);
  }
}

template <class Body>
void share_flagged(const int* flags, int count, Body body) {
  scan_flags(flags, count, thread() / 32, warp_count, [&](int i) { body(i, Team<32>{thread() % 32}); });
}

template <class Body>
void each_flagged(const int* flags, int count, Body body) {
  scan_flags(flags, count, 0, 1, [&](int i) { body(i, whole_worker()); });
}

template <class Body>
void share_runs(int count, int length, Body body) {
  if (length <= 256 || count >= warp_count / 2) {
    for (int i = thread() / 32; i < count; i += warp_count) body(i, Team<32>{thread() % 32});
  } else {
    for (int i = 0; i < count; ++i) body(i, whole_worker());
  }
}

// The spikes are the barrier. Word 0 of a mailbox counts them, and each later word holds one; payloads lie in
// its second half. Every word carries the step, so a reader waits for each on its own and needs no fence.
constexpr int head_words = 8;  // read before the count is known
constexpr int list_room = is_mailed ? core::greater(worker_count * head_words, block_threads) : mailbox_words;

struct Surplus {
  int sender;
  int count;
};

// By the step's parity, so that one set can be cleared while the other is in use.
struct Counts {
  int fired, listed, surplus_senders, surplus;
};

__shared__ Counts counts[2];
__shared__ Surplus surpluses[worker_count];
__shared__ int listed_ids[list_room];
__shared__ int listed_payloads[has_payloads ? list_room : 1];

// Never 0, which is what the host clears mailboxes to before a tag can come round again.
inline unsigned tag_of(const Worker& w) { return static_cast<unsigned>(w.step) | 0x80000000U; }
inline bool is_fresh(const Worker& w, U64 word) { return static_cast<unsigned>(word >> 32) == tag_of(w); }

inline void post(const Worker& w, int index, int value) {
  const U64 word = U64{tag_of(w)} << 32 | static_cast<unsigned>(value);
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(w.mailbox(w.id) + index), "l"(word));
}

inline U64 peek(const Worker& w, int sender, int index) {
  U64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(w.mailbox(sender) + index));
  return word;
}

inline int await(const Worker& w, int sender, int index) {
  U64 word = 0;
  while (!is_fresh(w, word)) word = peek(w, sender, index);
  return static_cast<int>(word);
}

template <class Payload>
void fire(Worker& w, const Tiling tiling, const Tile tile, int group, int rotation, int* spikes,
          Payload payload) {
  whole_worker(rotation).each(tile.count, [&](int i) {
    const int neuron = tile.first + i;
    const int value = spikes[i] = payload(neuron);
    if (value == 0) return;
    const int position = atomicAdd(&counts[w.parity()].fired, 1);
    if constexpr (is_mailed) {
      post(w, 1 + position, tiling.first_id + neuron);
      if (has_payloads) post(w, mailbox_words / 2 + 1 + position, value);
    } else {
      listed_ids[position] = tiling.first_id + neuron;
      if (has_payloads) listed_payloads[position] = value;
    }
    if (unsigned* raster = w.launch.ports[group].raster) {
      atomicOr(raster + (w.step - w.launch.origin - 1) * raster_words(tiling.size) + neuron / 32,
               1U << neuron % 32);
    }
  });
}

// The first so many of the list.
struct Spikes {
  int count;
};

template <int TeamSize, class Body>
void share_spikes(const Spikes spikes, int rotation, Body body) {
  const int rank = whole_worker(rotation).lane;
  for (int i = rank / TeamSize; i < spikes.count; i += block_threads / TeamSize) {
    body(listed_ids[i], has_payloads ? listed_payloads[i] : 1, Team<TeamSize>{rank % TeamSize});
  }
}

inline void list_spike(const Worker& w, int position, int id, int sender, int index) {
  listed_ids[position] = id;
  if (has_payloads) listed_payloads[position] = await(w, sender, mailbox_words / 2 + index);
}

inline void collect_heads(const Worker& w) {
  Counts& tally = counts[w.parity()];
  for (int i = thread(); i - thread() % 32 < worker_count * head_words; i += block_threads) {
    const int sender = i / head_words;
    const int index = i % head_words;
    U64 word = U64{tag_of(w)} << 32;
    int count = 0;
    for (bool waiting = true; waiting;) {
      if (sender < worker_count) word = peek(w, sender, index);
      const U64 head = __shfl_sync(all_lanes, word, 0, head_words);
      count = static_cast<int>(head);
      waiting = __any_sync(all_lanes, !is_fresh(w, head) || (index <= count && !is_fresh(w, word))) != 0;
    }
    if (index != 0 && index <= count) {
      list_spike(w, atomicAdd(&tally.listed, 1), static_cast<int>(word), sender, index);
    }
    if (index == 0 && count >= head_words) {
      surpluses[atomicAdd(&tally.surplus_senders, 1)] = {sender, count + 1 - head_words};
      atomicAdd(&tally.surplus, count + 1 - head_words);
    }
  }
}

// Lists one of the spikes that the heads had no room for.
inline void collect_surplus(const Worker& w, int number) {
  const Surplus* from = surpluses;
  for (; number >= from->count; ++from) number -= from->count;
  list_spike(w, thread(), await(w, from->sender, head_words + number), from->sender, head_words + number);
}

template <class Meanwhile, class Deliver>
void exchange(Worker& w, Meanwhile meanwhile, Deliver deliver) {
  const Counts& tally = counts[w.parity()];
  __syncthreads();
  if (thread() == 0) {
    if (is_mailed) post(w, 0, tally.fired);
    counts[1 - w.parity()] = {};
  }
  meanwhile();
  if constexpr (is_mailed) {
    collect_heads(w);
    __syncthreads();
  }
  const int surplus = is_mailed ? tally.surplus : 0;
  for (int count = is_mailed ? tally.listed : tally.fired, taken = 0;; taken += count) {
    deliver(Spikes{count});
    __syncthreads();
    if (taken == surplus) return;
    count = core::lesser(block_threads, surplus - taken);
    if (thread() < count) collect_surplus(w, taken + thread());
    __syncthreads();
  }
}

inline void run_worker(Worker& w);

extern "C" __global__ void __launch_bounds__(block_threads, 1)
    ranvier_run_steps(const __grid_constant__ Launch launch) {
  if (thread() < 2) counts[thread()] = {};
  Worker w{launch, static_cast<int>(blockIdx.x)};
  run_worker(w);
}

}  // namespace ranvier::device

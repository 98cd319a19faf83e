// The GPU's primitives: loops over lanes, barriers and lists. A worker is a thread block. cpu.hpp explains
// the names that both have. A function that uses the block's scratch memory leaves it free when it returns.
#pragma once

#include "device/cuda_draws.cuh"
#include "device/scalar.hpp"
#include "device/worker.hpp"

// Stages are inlined where they can be, since a call would force the worker out of its registers.
#define RANVIER_STAGE __forceinline__
#define RANVIER_CALLED_STAGE __noinline__
#define RANVIER_BODY __attribute__((always_inline))

namespace ranvier::device {

using Wide = int;

using WideExact = I64;

inline I64 add_terms(I64 a, I64 b) { return static_cast<I64>(static_cast<U64>(a) + static_cast<U64>(b)); }
inline int add_terms(int a, int b) { return add(a, b); }

constexpr int block_threads = RANVIER_WORKER_THREADS;
constexpr unsigned all_lanes = 0xffffffff;
constexpr int warp_count = block_threads / 32;

#ifdef RANVIER_CLUSTER_BLOCKS
constexpr int cluster_blocks = RANVIER_CLUSTER_BLOCKS;
#define RANVIER_CLUSTER __cluster_dims__(RANVIER_CLUSTER_BLOCKS)
#else
constexpr int cluster_blocks = 0;
#define RANVIER_CLUSTER
#endif
constexpr bool is_cluster = cluster_blocks != 0;

constexpr int head_words = is_cluster ? 16 : 8;  // of a spike queue, which are read before its count is known
constexpr int flagged_room = 4096;
constexpr int own_room = is_cluster ? 64 : 256;
constexpr int contender_room = 1024;
constexpr int port_room = 16;

struct Counts {
  unsigned fired, listed, surplus_senders, surplus, pushed;
};

// A spike of this block, with the bounds of its row if a format asks for them: see cuda_spikes.cuh.
struct alignas(16) OwnSpike {
  unsigned start, end;
  int id;
  int payload;
};

struct Surplus {
  int sender;
  int count;
};

struct Scratch {
  OwnSpike own[own_room];
  unsigned short own_groups[own_room];
  U64 warp_results[32];
  Counts counts[2];        // by the step's parity, so that one set can be cleared while the other is in use
  unsigned flagged_total;  // never reset: each thread remembers what it was
  unsigned contender_count;
  U64 kth_contender;
  U64 first_overflow;          // see note_overflow
  unsigned last_watched_step;  // see watch_sums
  Port ports[port_room];       // copies of the first groups'
  Surplus surpluses[is_cluster ? cluster_blocks : most_blocks];
  // In a cluster, the heads of all blocks' spike queues: [parity][spikes, then payloads][sender and word].
  U64 inbox[2][2][is_cluster ? cluster_blocks * head_words : 1];
  union {
    U64 contenders[contender_room];
    unsigned short flagged_places[flagged_room];
    struct {
      int ids[block_threads];
      int payloads[block_threads];
    } listed;
  };
};
static_assert(sizeof(Scratch) <= scratch_bytes);

__forceinline__ Scratch& scratch_of(const auto& w) {
  return *static_cast<Scratch*>(__cvta_shared_to_generic(w.shared));
}
__forceinline__ int* shared_of(const auto& w) {
  return static_cast<int*>(__builtin_assume_aligned(&scratch_of(w), 16)) + scratch_bytes / 4;
}

// For a step that would wait for its port. Weights and grid barriers push the original out of the cache.
__forceinline__ const Port& near_port(const auto& w, int group) {
  return group < port_room ? scratch_of(w).ports[group] : w.launch.ports[group];
}

inline int thread() {
  __builtin_assume(threadIdx.x < block_threads);
  return static_cast<int>(threadIdx.x);
}

inline int warp() { return thread() / 32; }
inline bool all_in_warp(bool holds) { return __all_sync(all_lanes, holds); }

template <class T>
T load_readonly(const T* at) {
  return __ldg(at);
}

// Only the workers of a group's block class call its stages, so the tile is never empty.
__forceinline__ Tile own_tile(const auto& w, const Tiling tiling) {
  const int index = tiling.tiles == 1 ? 0 : w.id - tiling.first_worker;
  if (tiling.copies == tiling.tiles) return {index, 0, tiling.size};
  if (tiling.is_replicated())
    return {index, tiling.first_of(index),
            tiling.size % tiling.tile == 0 ? tiling.tile
                                           : min(tiling.tile, tiling.size - tiling.first_of(index))};
  const int count = index + 1 == tiling.tiles ? tiling.size - (tiling.tiles - 1) * tiling.tile : tiling.tile;
  return {index, index * tiling.tile, count};
}

inline int as_lanes(int value) { return value; }
template <int Size>
int look_up(const int* table, int element) {
  return __ldg(table + element);
}

// Starts to bring ints into the L2 cache.
inline void prefetch(const int* first, int count) {
#pragma unroll 1
  for (int i = thread() * 32; i < count; i += block_threads * 32)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(first + i));
}

inline int load_some(const int* at, int count) { return count > 0 ? __ldg(at) : 0; }

inline void accumulate(int /*lanes*/, int* sum, int value) { atomicAdd(sum, value); }

inline unsigned last_watched_step(const auto& w) {
  return *static_cast<volatile unsigned*>(&scratch_of(w).last_watched_step);
}

// Follows the addition of a value to a sum that was `before`.
template <class W>
__forceinline__ void count_carries(const W& w, int before, int* carries, auto value, int factor) {
  if constexpr (W::watches_sums) {
    if (__builtin_expect(w.is_small(value, add(before, static_cast<int>(value))), 1)) return;
    atomicMax(&scratch_of(w).last_watched_step, w.launch_step() + w.watched_steps);
  }
  const int carry = core::carry_of(before, value);
  if (carry != 0) atomicAdd(carries, mul(carry, factor));
}

__forceinline__ void accumulate_exactly(const auto& w, int /*lanes*/, int* sum, int* carries, auto value,
                                        int factor) {
  count_carries(w, atomicAdd(sum, static_cast<int>(value)), carries, value, factor);
}

constexpr bool may_have_carries(const auto& /*w*/) { return true; }

inline int mul_wrapped(int a, int b, int low) { return __mulhi(a, b) != low >> 31 ? 1 : 0; }

inline void tell_host(int* flag) { *static_cast<volatile int*>(flag) = 1; }

// A thread keeps its first overflow in a register until the launch ends. Writing it to memory at each check
// would keep the compiler from moving loads past the check. That matters less than the two registers do where
// few steps are checked and the neurons take many.
template <class W>
constexpr bool shares_first_overflow = W::paces_checks && W::register_words > 16;

// By the limits of an image, a check has 20 bits and a neuron 27.
template <class W>
__forceinline__ void note_overflow(W& w, int check, int neuron) {
  static_assert(most_launch_steps < 1 << 17);
  const U64 key =
      (w.step - w.launch.steps_done) << 47 | static_cast<U64>(check) << 27 | static_cast<unsigned>(neuron);
  if constexpr (shares_first_overflow<W>) {
    atomicMin(&scratch_of(w).first_overflow, key);
  } else {
    w.first_overflow = min(w.first_overflow, key);
  }
}

inline void arrive_in_cluster() {
  if constexpr (is_cluster) asm volatile("barrier.cluster.arrive;" ::: "memory");
}
inline void await_cluster() {
  if constexpr (is_cluster) asm volatile("barrier.cluster.wait;" ::: "memory");
}

template <class W>
__forceinline__ void end_worker(const W& w) {
  arrive_in_cluster();  // a block's shared memory must outlast the others' writes to it
  await_cluster();
  if (shares_first_overflow<W>) __syncthreads();
  const U64 key = shares_first_overflow<W> ? scratch_of(w).first_overflow : w.first_overflow;
  if (key == ~U64{0}) return;
  U64* const word = w.overflow_word(key >> 27 & 0xfffff);
  const U64 value = w.overflow_value(w.launch.steps_done + (key >> 47), key & 0x7ffffff);
  if (*static_cast<volatile U64*>(word) < value && atomicMax(word, value) < value)
    tell_host(&w.launch.alerts->has_overflowed);
}

inline int take(int /*lanes*/, int* sum) {
  const int value = *sum;
  if (__isShared(sum) || value != 0) *sum = 0;
  return value;
}

inline void sync_worker() { __syncthreads(); }

// The threads that share a loop. Only a warp or a whole block can reduce.
template <int Size>
struct Team {
  static constexpr int size = Size;

  int lane;
  Scratch* scratch = nullptr;

  template <class Count, class Body>
  __forceinline__ void each(Count count, Body body) const {
    for (Count i = lane; i < count; i += Size) body(i);
  }

  template <class Body>
  __forceinline__ void each_vector(int count, Body body) const {
    each(count, [&](int i) { body(0, i); });
  }

  bool leads() const { return lane == 0; }

  template <class Join>
  U64 reduce(U64 own, Join join) const {
    own = join(own);
    if constexpr (Size > 32) {
      __syncthreads();
      if (thread() % 32 == 0) scratch->warp_results[thread() / 32] = own;
      __syncthreads();
      own = join(thread() % 32 < warp_count ? scratch->warp_results[thread() % 32] : 0);
    }
    return own;
  }

  // Only the low half of a sum is kept.
  U64 sum(U64 own) const {
    return reduce(own, [](U64 value) -> U64 {
      auto total = static_cast<unsigned>(value);
#if __CUDA_ARCH__ >= 800
      return __reduce_add_sync(all_lanes, total);
#else
      for (int distance = 16; distance != 0; distance /= 2) total += __shfl_xor_sync(all_lanes, total, distance);
      return total;
#endif
    });
  }

  U64 largest(U64 own) const {
    return reduce(own, [](U64 value) -> U64 {
#if __CUDA_ARCH__ >= 800
      const unsigned high = __reduce_max_sync(all_lanes, static_cast<unsigned>(value >> 32));
      return U64{high} << 32 |
             __reduce_max_sync(all_lanes, value >> 32 == high ? static_cast<unsigned>(value) : 0);
#else
      for (int distance = 16; distance != 0; distance /= 2) {
        value = max(value, __shfl_xor_sync(all_lanes, value, distance));
      }
      return value;
#endif
    });
  }
};

// This thread's index in a loop. Short loops that follow each other start at different threads, so that they
// run side by side.
inline int rank(int first_thread) {
  return first_thread % block_threads == 0 ? thread() : (thread() - first_thread) & (block_threads - 1);
}

inline Team<block_threads> all_threads() { return {thread()}; }

template <class W>
__forceinline__ void arrive(W& w) {
  if (W::workers == 1 || is_cluster) return arrive_in_cluster();
  __syncthreads();
  w.barrier_epoch += 1 << 16;
  const unsigned amount = w.id == 0 ? (1 << 16) - (W::workers - 1) : 1;
  if (thread() == 0)
    asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(w.barrier()), "r"(amount) : "memory");
}

template <class W>
__forceinline__ void await_grid(const W& w) {
  if (is_cluster) return await_cluster();
  if (W::workers != 1 && thread() == 0) {
    unsigned seen;
    do {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(w.barrier()) : "memory");
    } while (static_cast<int>(seen - w.barrier_epoch) < 0);
  }
  __syncthreads();
}

__forceinline__ void publish(const auto& w, U64* word, unsigned value) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(word), "l"(w.tagged(value)));
}

inline U64 peek(const U64* at) {
  U64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(at));
  return word;
}

__forceinline__ U64 await_pair(const auto& w, const U64* words) {
  U64 high, low;
  do {
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(high), "=l"(low) : "l"(words));
  } while (!w.is_fresh(high) || !w.is_fresh(low));
  return high << 32 | static_cast<unsigned>(low);
}

constexpr int batch_rounds(int lanes) {
  return lanes == 0 ? 1 : lanes <= most_register_lanes ? (lanes + block_threads - 1) / block_threads : 2;
}

// A thread has the same lanes in every stage, so stages that keep to their own lanes need no barrier between
// them. Calls body(lane, round) for some rounds, then after(the first of those lanes), and so on.
template <int Lanes, class Body, class After>
__forceinline__ void each_round(int count, int first_thread, Body body, After after) {
  constexpr int batch = batch_rounds(Lanes);
  constexpr bool is_one_batch = Lanes != 0 && Lanes <= most_register_lanes;
  const int lanes = Lanes != 0 ? Lanes : count;
#pragma unroll 1
  for (int done = 0; done < lanes; done += batch * block_threads) {
    const int first = (is_one_batch ? 0 : done) + rank(first_thread);
#pragma unroll
    for (int round = 0; round < batch; ++round) {
      const int i = first + round * block_threads;
      if ((is_one_batch && (round + 1) * block_threads <= Lanes) || i < lanes) body(i, round);
    }
    after(first);
  }
}

template <int Lanes, class Body>
__forceinline__ void each_lane(const Tile tile, int first_thread, Body body) {
  each_round<Lanes>(tile.count, first_thread, body, [](int) {});
}

template <int Count, class Body>
__forceinline__ void each_source(const char* /*first*/, int /*pitch*/, Body body) {
  each_round<Count>(Count, 0, [&](int i, int) { body(i); }, [](int) {});
}

template <class Body>
__forceinline__ void each_nonzero_mask(const int* values, int count, Body body) {
  for (int i = thread(); i - thread() % 32 < count; i += block_threads) {
    const unsigned bits = __ballot_sync(all_lanes, i < count && values[i] != 0);
    if (thread() % 32 == 0) body(i / 32, bits);
  }
}

template <class Body>
__forceinline__ void each_flagged(const int* flags, int count, Body body) {
  for (int first = 0; first < count; first += 32) {
    const int own = first + thread() % 32;
    unsigned bits = __ballot_sync(all_lanes, own < count && flags[own] != 0);
    for (; bits != 0; bits &= bits - 1) body(first + __ffs(static_cast<int>(bits)) - 1);
  }
}

template <class Flags>
struct Flagged {
  int count;
  int first;
  Flags flags;
  const unsigned short* places;

  int id(int k) const { return first + places[k]; }
  int payload(int k) const { return flags[id(k)]; }
};

// Only the first `count` of them mean anything.
inline int4 four_at(const int* flags, int first, int /*count*/) {
  return *reinterpret_cast<const int4*>(flags + first);
}

struct Nothing {
  void operator()() const {}
};

// Also calls `finish` once, before the last barrier: see passes/sink_source_passes.cpp.
template <bool WaitsFirst = false, class Flags, class Body, class Finish = Nothing>
__forceinline__ void with_flagged(auto& w, const Flags flags, int count, Body body, Finish finish = {}) {
  Scratch& scratch = scratch_of(w);
  // Each warp makes its own copy of a short list, and need not wait for the others.
  if (constexpr int room = flagged_room / 32; count <= room) {
    unsigned short* const places = scratch.flagged_places + warp() * room;
    int listed = 0;
    for (int done = 0; done < count; done += 32) {
      const int place = done + thread() % 32;
      const bool is_set = place < count && flags[place] != 0;
      const unsigned bits = __ballot_sync(all_lanes, is_set);
      if (is_set) places[listed + __popc(bits & ((1U << thread() % 32) - 1))] = place;
      listed += __popc(bits);
    }
    WaitsFirst ? sync_worker() : __syncwarp();
    if (listed != 0) body(Flagged<Flags>{listed, 0, flags, places});
    finish();
    return sync_worker();
  }
  // Flags are usually few, so a long array is first tried in long spans.
  constexpr int long_span = 4 * flagged_room;
  const int longest = count <= flagged_room ? flagged_room : long_span;
#pragma unroll 1
  for (int first = 0, span = longest; first < count;) {
#pragma unroll
    for (int done = 0; done < long_span; done += 8 * block_threads) {
      if (done >= longest || done >= span) break;
      // A thread lists two fours with one atomic add.
      const auto place_of = [&](int bit) {
        return done + 4 * (thread() + bit / 4 * block_threads) + bit % 4;
      };
      unsigned bits = 0;
#pragma unroll
      for (int bit = 0; bit < 8; bit += 4) {
        const int left = min(count - first, span) - place_of(bit);
        if (left <= 0) continue;
        const int4 four = four_at(flags, first + place_of(bit), left);
        const unsigned own = (four.x != 0) | (four.y != 0) << 1 | (four.z != 0) << 2 | (four.w != 0) << 3;
        bits |= (count % 4 == 0 || left >= 4 ? own : own & ((1 << left) - 1)) << bit;
      }
      if (bits == 0) continue;
      unsigned position = atomicAdd(&scratch.flagged_total, __popc(bits)) - w.listed;
#pragma unroll 1
      for (; bits != 0 && (longest == flagged_room || position < flagged_room); bits &= bits - 1)
        scratch.flagged_places[position++] = place_of(__ffs(static_cast<int>(bits)) - 1);
    }
    __syncthreads();
    const int listed = static_cast<int>(scratch.flagged_total - w.listed);
    w.listed += listed;
    const bool fits = longest == flagged_room || listed <= flagged_room;
    if (listed != 0 && fits) body(Flagged<Flags>{listed, first, flags, scratch.flagged_places});
    if (fits && first + span >= count) finish();
    __syncthreads();
    fits ? first += span : span = flagged_room;
  }
}

template <int TeamSize, class Body>
__forceinline__ void parallel_for(int count, int first_thread, Body body) {
  const unsigned own = rank(first_thread);
#pragma unroll 1
  for (int k = own / TeamSize; k < count; k += block_threads / TeamSize) {
    body(k, Team<TeamSize>{static_cast<int>(own % TeamSize)});
  }
}

template <class Body>
__forceinline__ void parallel_for_runs(const auto& w, int count, int length, int first_thread, Body body) {
  if (length <= 256 || count >= warp_count / 2) {
    parallel_for<32>(count, first_thread * 32, body);
  } else {
    for (int k = 0; k < count; ++k) body(k, Team<block_threads>{thread(), &scratch_of(w)});
  }
}

inline U64 ticks() { return clock64(); }
inline void add_ticks(U64* total, U64 count) { atomicAdd(total, count); }

template <class W>
__forceinline__ void start_worker(W& w) {
  extern __shared__ __align__(16) char shared[];
  // After a shuffle the address stays in a register. Otherwise Hopper reads a slow special one at each use.
  w.shared = __shfl_sync(all_lanes, static_cast<unsigned>(__cvta_generic_to_shared(shared)), 0);
  if (thread() < 2) scratch_of(w).counts[thread()] = {};
  if (thread() == 0) scratch_of(w).flagged_total = 0, scratch_of(w).first_overflow = ~U64{0};
  if (thread() == 0) scratch_of(w).last_watched_step = w.first_watched_steps();
  all_threads().each(4 * cluster_blocks * head_words, [&](int i) { (&scratch_of(w).inbox[0][0][0])[i] = 0; });
  if (thread() < min(port_room, w.launch.port_count))
    scratch_of(w).ports[thread()] = w.launch.ports[thread()];
  arrive_in_cluster();
  await_cluster();
  if (W::workers != 1) w.barrier_epoch = *static_cast<volatile unsigned*>(w.barrier()) & ~0xffffU;
}

// Between launches, a block's shared buffers lie in global memory.
__forceinline__ void move_shared(const auto& w, bool inward) {
  int4* near = reinterpret_cast<int4*>(shared_of(w));
  int4* far =
      reinterpret_cast<int4*>(w.template at<int>(w.shared_offset) + static_cast<U64>(w.id) * w.shared_words);
#pragma unroll 8
  for (int i = thread(); i < w.shared_words / 4; i += block_threads)
    (inward ? near : far)[i] = (inward ? far : near)[i];
}

// Lets the host read or write scattered synapses with one launch.
extern "C" __global__ void ranvier_copy_elements(const ElementCopy copy) {
  const U64 k = static_cast<U64>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (k >= copy.count) return;
  char* scattered = copy.array + copy.indices[k] * copy.bytes;
  char* packed = copy.elements + k * copy.bytes;
#pragma unroll 1
  for (int i = 0; i < copy.bytes; ++i)
    (copy.is_scatter ? scattered : packed)[i] = (copy.is_scatter ? packed : scattered)[i];
}

}  // namespace ranvier::device

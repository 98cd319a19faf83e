// How a GPU's threads go through the rows of a full matrix, in runs of lanes. cpu.hpp explains the names that
// both have.
#pragma once

#include "device/cuda.cuh"

namespace ranvier::device {

// A thread takes 8 neighbouring lanes, which it can load at once.
constexpr int longest_run = 8;

struct RunPlace {
  U64 first;  // a multiple of longest_run
  int offset;
};

inline RunPlace run_place(U64 first, U64 offset) { return {first, static_cast<int>(offset)}; }

// Loads whole vectors, since the compiler joins a run's loads only if it knows which memory has them. One
// instruction extends a short code, for which the compiler would take up to four.
template <class Code>
__forceinline__ int load(int /*lanes*/, const Code* array, RunPlace place) {
  constexpr int bytes = sizeof(Code);
  const int word_number = place.offset * bytes / 4, byte = place.offset * bytes % 4;
  int word;
  if constexpr (bytes == 1) {
    const int2 run = *reinterpret_cast<const int2*>(array + place.first);
    word = word_number == 0 ? run.x : run.y;
  } else {
    const int4* const at = reinterpret_cast<const int4*>(array + place.first) + word_number / 4;
    int4 run;
    // The unused operand orders this load among the stores, and still lets a run's lanes share it.
    asm("ld.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(run.x), "=r"(run.y), "=r"(run.z), "=r"(run.w)
        : "l"(at), "r"(at->x));
    word = word_number % 4 == 0 ? run.x : word_number % 4 == 1 ? run.y : word_number % 4 == 2 ? run.z : run.w;
  }
  if constexpr (bytes != 4) {
    const int filler = static_cast<Code>(-1) < 0 ? 8 | (byte + bytes - 1) : 4;  // the sign, or 0
    const int selector = filler * 0x1100 | (bytes == 2 ? byte + 1 : filler) << 4 | byte;
    asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(selector));
  }
  return word;
}

// A warp takes 32 lanes of 8 rows. If there are warps to spare, several share the lanes. Calls body(first
// lane, first row, the stride of rows).
template <int Lanes, class Body>
__forceinline__ void each_run(const Tile tile, Body body) {
  const int lanes = ((Lanes != 0 ? Lanes : tile.count) + 31) / 32 * 32;
  const int sharers = lanes < block_threads ? block_threads / lanes : 1;
#pragma unroll 1
  for (unsigned item = thread(); item < lanes * sharers; item += block_threads) {
    body(static_cast<int>(item % lanes / 32 * 32 + item % 4 * longest_run),
         static_cast<int>(item / lanes * 8 + item % 32 / 4), sharers * 8);
  }
}

// Unless the tile is narrow, a thread gets the runs that it has in sum_rows.
template <int Lanes, class Body>
__forceinline__ void each_row_run(const Tile tile, int count, Body body) {
  if constexpr (Lanes % 32 != 0) {
    constexpr unsigned runs = Lanes / longest_run;
#pragma unroll 1
    for (unsigned item = thread(); item < runs * ((count + 31) / 32 * 32); item += block_threads) {
      if (const int k = item / (32 * runs) * 32 + item % 32; k < count)
        body(k, static_cast<int>(item / 32 % runs * longest_run));
    }
    return;
  }
  each_run<Lanes>(tile, [&](int i, int first, int pitch) {
#pragma unroll 1
    for (int k = first; k < count; k += pitch) body(k, i);
  });
}

template <class Visit>
__forceinline__ void each_in_run(Visit visit) {
#pragma unroll
  for (int j = 0; j < longest_run; ++j) visit(j);
}

template <class Code>
struct alignas(sizeof(Code) == 1 ? 8 : 16) Run {
  Code codes[longest_run];
};

template <class Code>
__forceinline__ Run<Code>* run_at(Code* array, U64 first) {
  return reinterpret_cast<Run<Code>*>(array + first);
}

// Adds up one warp's rows for a run of lanes, with `Depth` rows' loads in flight at once.
template <int Depth, class Total, class Terms>
__forceinline__ void add_run(Total (&totals)[longest_run], int i, int first, int stride, int count,
                             Terms terms) {
  const auto add_row = [&](int k) RANVIER_BODY {
    const auto term = terms(k < count ? k : first, k < count, i);
#pragma unroll
    for (int j = 0; j < longest_run; ++j) totals[j] = add_terms(totals[j], term(j));
  };
  int k = first;
#pragma unroll 1
  for (; k + (Depth > 1 ? stride : 0) < count; k += Depth * stride) {
#pragma unroll
    for (int j = 0; j < Depth; ++j) add_row(k + j * stride);
  }
  if (Depth > 1 && k < count) add_row(k);
}

// Two threads with the same lanes each keep half of them, until every thread has one lane's whole sum.
template <class Total, class AddTotal>
__forceinline__ void reduce_run(Total (&totals)[longest_run], int i, AddTotal add_total) {
#pragma unroll
  for (int half = longest_run / 2; half != 0; half /= 2) {
    const bool keeps_upper = (thread() / 4 & half) != 0;
#pragma unroll
    for (int j = 0; j < half; ++j) {
      const Total lower = totals[j], upper = totals[j + half];
      const Total given = __shfl_xor_sync(all_lanes, keeps_upper ? Total{lower} : Total{upper}, 4 * half);
      totals[j] = add_terms(keeps_upper ? Total{upper} : Total{lower}, given);
    }
  }
  if (totals[0] != 0) add_total(i + thread() % 32 / 4, totals[0]);
}

constexpr int rows_in_flight = 5;

template <int Lanes, int Grain, class Total, class Terms, class AddTotal>
__forceinline__ void sum_rows(const Tile tile, int count, Terms terms, AddTotal add_total) {
  each_run<Lanes>(tile, [&](int i, int first, int stride) {
    if (first / 8 * 8 >= count) return;
    Total totals[longest_run] = {};
    add_run<rows_in_flight>(totals, i, first, stride, count, terms);
    reduce_run(totals, i, add_total);
  });
}

// A warp adds in 32 bits while it notes the payloads, and starts again in 64 if they were too large. That
// needs neither a barrier nor a first pass over the list.
template <int Lanes, int Grain, bool IsGraded, class List, class Narrow, class Exact, class AddTotal>
__forceinline__ void sum_rows_exactly(const Tile tile, const List& spikes, I64 greatest_weight, Narrow narrow,
                                      Exact wide, AddTotal add_total) {
  each_run<Lanes>(tile, [&](int i, int first, int stride) {
    if (first / 8 * 8 >= spikes.count) return;
    int totals[longest_run] = {};
    unsigned largest = 1;
    add_run<rows_in_flight>(totals, i, first, stride, spikes.count,
                            [&](int k, bool counts, int lane) RANVIER_BODY {
                              if (IsGraded)
                                largest = max(largest, static_cast<unsigned>(abs(spikes.payload(k))));
                              return narrow(k, counts, lane);
                            });
    const bool is_large =
        U64{largest} * static_cast<unsigned>(spikes.count) > 0x7fffffff / max(greatest_weight, I64{1});
    if (__builtin_expect(IsGraded ? __any_sync(all_lanes, is_large) : is_large, 0)) {
      // This rare path is kept short, since unrolled code here slows every step.
#pragma unroll 1
      for (int j = 0; j < longest_run; ++j) {
        I64 total = 0;
#pragma unroll 1
        for (int k = first; k < spikes.count; k += stride) total = add_terms(total, wide(k, true, i)(j));
        add_total(i + j, total);
      }
      return;
    }
    reduce_run(totals, i, add_total);
  });
}

}  // namespace ranvier::device

// How a CPU's vectors load and store the synapses of the csr format, along a row and down a column.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

// Consecutive synapses in a vector's lanes. The last fills a short vector, so every lane computes a true
// result.
struct SynapseRun {
  U64 first;
  int count;

  [[nodiscard]] U64 operator[](int lane) const { return first + core::min(lane, count - 1); }
};

template <class Code>
RANVIER_LANEWISE Wide load(Wide lanes, const Code* array, const SynapseRun run) {
  if (run.count >= vector_lanes) return load(lanes, array, static_cast<I64>(run.first));
  // What follows a short run may be another thread's.
  return load(lanes, array, add(min(lane_numbers(lanes, 0), run.count - 1), static_cast<int>(run.first)));
}

template <class Code>
RANVIER_LANEWISE void store(Wide lanes, Code* array, const SynapseRun run, Wide value) {
  if (run.count >= vector_lanes) return store(lanes, array, static_cast<I64>(run.first), value);
  for (int i = 0; i < run.count; ++i) array[run.first + i] = static_cast<Code>(value.v[i]);
}

// A vector's worth of a column's entries. Its even lanes have the first half of them.
struct ColumnRun {
  const U64* entries;
  Wide synapses, sources;

  RANVIER_LANEWISE explicit ColumnRun(const U64* first) : entries(first) {
    Longs halves[2];
    __builtin_memcpy(&halves[0], first, sizeof(Longs));
    __builtin_memcpy(&halves[1], first + vector_lanes / 2, sizeof(Longs));
    synapses = interleave<0>(halves[0], halves[1]);
    sources = interleave<1>(halves[0], halves[1]);
  }

  [[nodiscard]] U64 operator[](int lane) const {
    return static_cast<unsigned>(entries[lane / 2 + lane % 2 * (vector_lanes / 2)]);
  }
};

template <class Code>
RANVIER_LANEWISE Wide load(Wide lanes, const Code* array, const ColumnRun& run) {
  if constexpr (sizeof(Code) == 4) return load(lanes, array, run.synapses);
#pragma GCC unroll 16
  for (int i = 0; i < vector_lanes; ++i) lanes.v[i] = array[run[i]];  // NOLINT(bugprone-signed-char-misuse)
  return lanes;
}

template <class Code>
RANVIER_LANEWISE void store(Wide lanes, Code* array, const ColumnRun& run, Wide value) {
  int values[vector_lanes];
  store(lanes, values, 0, value);
  asm("" : "+m"(values));  // or the compiler would extract each from its register
#pragma GCC unroll 16
  for (int i = 0; i < vector_lanes; ++i) array[run[i]] = static_cast<Code>(values[i]);
}

// The target of all of a column's synapses.
struct ColumnLane {
  int lane;
};

RANVIER_LANEWISE Wide load(Wide /*lanes*/, const int* array, ColumnLane own) { return array[own.lane]; }
RANVIER_LANEWISE I64 index_in_lane(ColumnLane own, int /*lane*/) { return own.lane; }

}  // namespace ranvier::device

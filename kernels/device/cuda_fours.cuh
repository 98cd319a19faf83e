// An update whose threads each have four neighbouring lanes at a time: see passes/fuse_products.cpp.
#pragma once

#include "device/cuda_spikes.cuh"

namespace ranvier::device {

struct alignas(16) Four {
  int of[4];
};

template <int Count>
struct Fours {
  Four of[Count];
};

template <class Body>
__forceinline__ void each_of_four(Body body) {
#pragma unroll
  for (int j = 0; j < 4; ++j) body(j);
}

// State in global memory passes by the block's cache, which the product's operands need.
__forceinline__ Four load_four(const int* at) {
  const int4 four =
      __isShared(at) ? *reinterpret_cast<const int4*>(at) : __ldcg(reinterpret_cast<const int4*>(at));
  return {{four.x, four.y, four.z, four.w}};
}

__forceinline__ void store_four(int* at, const Four four) {
  const int4 words{four.of[0], four.of[1], four.of[2], four.of[3]};
  if (__isShared(at)) {
    *reinterpret_cast<int4*>(at) = words;
  } else {
    __stcg(reinterpret_cast<int4*>(at), words);
  }
}

// A thread's place in its warp's run of positions. It has the same four channels of up to eight positions, in
// pairs of neighbours.
struct FourPlaces {
  int first;  // the lane of place 0
  int pitch;  // from one position to the next
  int run;    // positions of the warp, if the run starts at a multiple of that; or else 0
  int turn;   // threads that would meet in a bank of shared memory do not if they XOR `first` with this

  static constexpr int positions_to(int place) { return place / 2 * 8 + place % 2; }
  int lane(int place, bool is_turned = false) const {
    return (first ^ (is_turned ? turn : 0)) + positions_to(place) * pitch;
  }
};

// A byte for each lane, which is 1 if it fired.
__forceinline__ unsigned fired_bytes(const Four payloads) {
  unsigned bytes = 0;
  each_of_four([&](int j) { bytes |= payloads.of[j] != 0 ? 1U << 8 * j : 0; });
  return bytes;
}

// Does with those places' payloads what `fire` does with a tile's.
template <Sending How>
struct FourSender {
  Sender from;
  Tile tile;
  int* spikes;
  bool is_probed;
  bool is_seen;  // the host may read this step's variables
  bool is_recorded;

  __forceinline__ FourSender(const auto& w, const Sender from, const Tile tile, int* spikes)
      : from(from),
        tile(tile),
        spikes(spikes),
        is_probed(near_port(w, from.group).is_probed != 0),
        is_seen(w.is_last || is_probed),
        is_recorded(is_sent<How, NoRows>(w, from, tile)) {}

  __forceinline__ void store(int lane, Four payloads) const {
    if (!How.is_graded) each_of_four([&](int j) { payloads.of[j] = payloads.of[j] != 0 ? 1 : 0; });
    if (How.is_stored) *reinterpret_cast<Four*>(spikes + lane) = payloads;
  }

  // Bit 8j + k of `fired` is for channel j of place k. each_own(visit) visits the places that are in the
  // tile. A loop over a mask of those is no substitute: CUDA 13.0's assembler gets its test for 0 wrong.
  template <class Rows>
  __forceinline__ void fire(auto& w, const Rows rows, const FourPlaces places, auto each_own,
                            unsigned fired) const {
    if (!How.is_stored && is_seen) {
      each_own([&](int place) RANVIER_BODY {
        Four flags;
        each_of_four([&](int j) { flags.of[j] = fired >> (8 * j + place) & 1; });
        *reinterpret_cast<Four*>(spikes + places.lane(place)) = flags;
      });
    }
#pragma unroll 1
    for (unsigned left = is_recorded || Rows::pushes ? fired : 0; left != 0; left &= left - 1) {
      const int bit = __ffs(static_cast<int>(left)) - 1, i = places.lane(bit % 8) + bit / 8;
      send<How>(w, from.group, rows,
                rows.own_spike(i, from.tiling.first_id + from.tiling.neuron_of(tile.first + i),
                               How.is_graded ? spikes[i] : 1));
    }
  }
};

}  // namespace ranvier::device

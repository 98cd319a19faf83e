// How a GPU's blocks come by a rule's state of its sources: see passes/replicate_source_state.cpp and
// passes/publish_source_state.cpp.
#pragma once

#include "device/cuda_spikes.cuh"

namespace ranvier::device {

// Sets the payloads of one group's spikes, from a list of any groups' spikes. The last threads are the least
// busy.
__forceinline__ void copy_spikes(const auto& spikes, int first_id, int size, int* payloads) {
  parallel_for<1>(spikes.count, block_threads - 64, [&](int k, auto) {
    const int source = spikes.id(k) - first_id;
    if (static_cast<unsigned>(source) < size) payloads[source] = spikes.payload(k);
  });
}

// This step's copy of a variable, as [element][source]. Reading a word waits for it.
struct Published {
  U64* words;
  I64 stride;
  unsigned tag;

  template <int Width>
  __forceinline__ void publish(int source, const int* own, I64 own_stride) const {
#pragma unroll 8
    for (int k = 0; k < Width; ++k) {
      asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(words + k * stride + source),
                   "l"(U64{tag} << 32 | static_cast<unsigned>(own[k * own_stride])));
    }
  }

  // A read in two halves lets other loads start in between.
  __forceinline__ U64 start_read(I64 at) const { return peek(words + at); }
  __forceinline__ int end_read(I64 at, U64 word) const {
    while (word >> 32 != tag) word = peek(words + at);
    return static_cast<int>(word);
  }
  __forceinline__ int operator[](I64 at) const { return end_read(at, peek(words + at)); }
};

inline int load_element(int /*lanes*/, const Published copy, int source, int element, I64 /*stride*/) {
  return copy[element * copy.stride + source];
}

inline int4 four_at(const Published copy, int first, int count) {
  U64 words[4];
  for (bool is_fresh = false; !is_fresh;) {
    is_fresh = true;
#pragma unroll
    for (int j = 0; j < 4; ++j) words[j] = peek(copy.words + first + min(j, count - 1));
#pragma unroll
    for (const U64 word : words) is_fresh = is_fresh && word >> 32 == copy.tag;
  }
  return {static_cast<int>(words[0]), static_cast<int>(words[1]), static_cast<int>(words[2]),
          static_cast<int>(words[3])};
}

}  // namespace ranvier::device

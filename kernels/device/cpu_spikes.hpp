// How spikes travel between a CPU's threads. cuda_spikes.cuh has the same names.
#pragma once

#include "device/cpu.hpp"

namespace ranvier::device {

// A thread does nothing with a spike's synapses as it fires, so it ignores the `rows` of the functions below.
struct NoRows {};

// Runs payload(first lane, round) over a tile, and sends the payloads that are not 0.
template <Sending How, int Lanes, class Payload>
RANVIER_LANEWISE void fire(auto& w, const Sender from, const Tile tile, int* spikes, NoRows /*rows*/,
                           Payload payload) {
  const bool stores = How.is_stored || w.is_observed;
  const Port& port = w.launch.ports[from.group];
  const bool records = port.raster != nullptr && from.tiling.is_first_copy(tile.index);
  // A raster of bits gets every word, so that no one thread has to clear it first.
  unsigned* bits = records && port.as_bits ? raster_row(w, port) + tile.first / 32 : nullptr;
  unsigned* payloads = records && !port.as_bits ? raster_row(w, port) + tile.first : nullptr;
  U64* queue = w.spike_queue(w.id) + 1;
  // Spikes are looked at after many vectors, so that a mispredicted branch does not hold up the next vector.
  constexpr int batch = 64;
  // Every other step runs backward, and so starts with what the last step left in the cache.
  const int batches = (tile.count + batch - 1) / batch;
  const int direction = w.parity() != 0 ? -batch : batch;
  for (int left = batches, first = direction < 0 ? (batches - 1) * batch : 0; left != 0;
       --left, first += direction) {
    U64 fired = 0;
    const int lanes = min(batch, from.tiling.tile - first);
#pragma GCC unroll 1
    for (int i = 0; i < lanes; i += vector_lanes) {
      const auto value = payload(first + i, 0);
      if (stores) store(Wide{}, spikes, first + i, How.is_graded ? Wide(value) : is_zero(is_zero(value)));
      fired |= U64{nonzero_bits(value.v)} << i;
    }
    if (tile.count - first < batch) fired &= (U64{1} << (tile.count - first)) - 1;
    if (bits != nullptr) {
      bits[first / 32] = static_cast<unsigned>(fired);
      if (first + 32 < tile.count) bits[first / 32 + 1] = static_cast<unsigned>(fired >> 32);
    }
    if (!How.is_queued && payloads == nullptr) continue;
    for (; __builtin_expect(fired != 0, 0); fired &= fired - 1) {
      const int i = first + __builtin_ctzll(fired);
      const unsigned value = How.is_graded ? spikes[i] : 1;
      if (How.is_queued)
        queue[w.fired++] =
            U64{value} << 32 | w.queued(from.tiling.first_id + from.tiling.neuron_of(tile.first + i));
      if (payloads != nullptr) payloads[i] = value;
    }
  }
}

// Whether spikes go straight to the variables of fused accumulators: see passes/fuse_accumulators.cpp.
inline bool is_fusing(const auto& w) { return !w.is_observed && w.is_near_limits == 0; }

// Fused accumulators hold something only if the step before did not fuse.
inline bool fused_may_hold(const auto& w) {
  return w.step == w.step_after_observed || w.launch.probe_count != 0 || w.checks_are_due != 0;
}

inline void publish_spikes(auto& w, NoRows /*rows*/) {
  __atomic_store_n(w.spike_queue(w.id), w.tagged(w.fired), __ATOMIC_RELEASE);
  w.fired = 0;
}

// Calls deliver(list) until this worker has seen every queued spike of the step.
template <class W, class Deliver>
void collect_spikes(W& w, Deliver deliver) {
  for (int sender = 0; sender < W::workers; ++sender) __builtin_prefetch(w.spike_queue(sender));
  Spikes list;
  const auto flush = [&]() __attribute__((noinline)) {
    if (list.count != 0) deliver(list);
    list.count = 0;
  };
  for (int turn = 0; turn < W::workers; ++turn) {
    const U64* queue = w.spike_queue((w.id + turn) % W::workers);
    U64 head = 0;
    const auto has_come = [&] { return w.is_fresh(head = __atomic_load_n(queue, __ATOMIC_ACQUIRE)); };
    // Delivering the spikes so far fills the wait for a slower worker.
    if (!has_come()) flush();
    spin_until(has_come);
    for (unsigned i = 1; i <= static_cast<unsigned>(head); ++i) {
      list.append(static_cast<int>(queue[i]), static_cast<int>(queue[i] >> 32));
      if (list.count == list_room) flush();
    }
  }
  flush();
}

template <class Deliver>
void collect_ghost_spikes(auto& w, Deliver deliver) {
  const GhostSpikes all{w.launch};
  Spikes list;
  for (int k = 0; k < all.count; ++k) {
    list.append(all.id(k), all.payload(k));
    if (list.count != list_room && k + 1 != all.count) continue;
    deliver(list);
    list.count = 0;
  }
}

}  // namespace ranvier::device

// How spikes travel between a GPU's blocks. cpu_spikes.hpp explains the names that both have.
#pragma once

#include "device/cuda.cuh"

namespace ranvier::device {

// A team starts to bring bytes into the L2 cache.
template <int TeamSize>
void prefetch(int lane, const void* first, const void* end) {
  const U64 start = reinterpret_cast<U64>(first) & ~U64{127};
  const auto bytes = static_cast<unsigned>(min(reinterpret_cast<U64>(end) - start, U64{1} << 16));
#pragma unroll 1
  for (unsigned done = lane * 128; done < bytes; done += TeamSize * 128) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(start + done));
  }
}

// What a format does with a spike's row in the block that fires it. `Rows` is this or a type with its
// members.
struct NoRows {
  static constexpr bool has_pushes =
      false;                             // any group's rows are pushed, so the list of own spikes is theirs
  static constexpr bool pushes = false;  // this group's are

  // The spike of a lane, with the bounds of its row.
  OwnSpike own_spike(int /*lane*/, int id, int payload) const { return {0, 0, id, payload}; }
  void prefetch_head(const OwnSpike /*spike*/) const {}
  void prefetch_row(int /*lane of a warp*/, const OwnSpike /*spike*/) const {}
  void keep_surplus(const auto& /*w*/, unsigned /*position*/, const OwnSpike /*spike*/) const {}
};

// Unlike an atomic add, atomicInc is not first merged across the warp, which would only delay a lone spike.
inline unsigned count_up(unsigned& counter) { return atomicInc(&counter, 0x7fffffff); }

__forceinline__ void mark_raster(const auto& w, const Port& port, const OwnSpike spike) {
  if (port.raster == nullptr) return;
  const auto neuron = static_cast<unsigned>(spike.id - port.first_id);
  const unsigned* word = raster_row(w, port) + (port.as_bits ? neuron / 32 : neuron);
  asm volatile("red.relaxed.gpu.global.or.b32 [%0], %1;" ::"l"(word),
               "r"(port.as_bits ? 1U << neuron % 32 : spike.payload));
}

// In a cluster, the head of a block's queue lies in the shared memory of each block that reads it.
__forceinline__ unsigned head_address(const auto& w, bool is_payload, int sender, int word) {
  return __cvta_generic_to_shared(
      &scratch_of(w).inbox[w.meeting_parity()][is_payload][sender * head_words + word]);
}

__forceinline__ void post(const auto& w, int receiver, bool is_payload, int word, unsigned value) {
  if constexpr (is_cluster) {
    asm volatile(
        "{.reg .u32 far;\nmapa.shared::cluster.u32 far, %0, %1;\nst.relaxed.cluster.shared::cluster.u64 "
        "[far], %2;}" ::"r"(head_address(w, is_payload, w.id, word)),
        "r"(receiver), "l"(w.tagged(value)));
  }
}

__forceinline__ void enqueue(const auto& w, bool is_payload, int word, unsigned value) {
  if (!is_cluster || word >= head_words)
    return publish(w, w.spike_queue(w.id) + word + (is_payload ? w.queue_words / 2 : 0), value);
#pragma unroll
  for (int receiver = 0; receiver < cluster_blocks; ++receiver) post(w, receiver, is_payload, word, value);
}

__forceinline__ U64 peek_head(const auto& w, bool is_payload, int sender, int word) {
  if constexpr (is_cluster) {
    U64 value;
    asm volatile("ld.relaxed.cluster.shared.u64 %0, [%1];"
                 : "=l"(value)
                 : "r"(head_address(w, is_payload, sender, word)));
    return value;
  } else {
    return peek(w.spike_queue(sender) + word + (is_payload ? w.queue_words / 2 : 0));
  }
}

// Word 0 of a spike queue counts its spikes, and each later word holds one; payloads lie in its second half.
// Every word is tagged with the step, so receivers need no barrier. The whole block waits for this thread, so
// it leaves what work it can in the list of the block's own spikes.
template <Sending How, class W, class Rows>
__forceinline__ void send(W& w, int group, const Rows rows, const OwnSpike spike) {
  Scratch& scratch = scratch_of(w);
  Counts& tally = scratch.counts[w.meeting_parity()];
  unsigned position = own_room;
  if constexpr (How.is_queued) {
    const unsigned index = count_up(tally.fired);
    enqueue(w, false, 1 + index, w.queued(spike.id));
    if (W::has_payloads) enqueue(w, true, 1 + index, spike.payload);
    if (!Rows::has_pushes) position = index;
  }
  OwnSpike listed = spike;
  if (Rows::pushes) position = count_up(tally.pushed), listed.id = w.queued(spike.id);
  if (Rows::pushes && W::workers != 1) rows.prefetch_head(spike);
  if (position < own_room) {
    scratch.own[position] = listed;
    scratch.own_groups[position] = group;
    if (W::exchange_period == 1) return;  // or else the list outlasts this step's row
  } else if (Rows::pushes) {
    rows.keep_surplus(w, position - own_room, listed);
  }
  mark_raster(w, How.is_queued || Rows::pushes ? w.launch.ports[group] : near_port(w, group), spike);
}

template <Sending How, class Rows>
__forceinline__ bool is_sent(const auto& w, const Sender from, const Tile tile) {
  return How.is_queued || Rows::pushes ||
         (from.tiling.is_first_copy(tile.index) && near_port(w, from.group).raster_words != 0);
}

template <Sending How, int Lanes, class Rows, class Payload>
__forceinline__ void fire(auto& w, const Sender from, const Tile tile, int* spikes, const Rows rows,
                          Payload payload) {
  const bool is_sent = device::is_sent<How, Rows>(w, from, tile);
  // Spikes that go only to a raster usually go nowhere, so they are then read back and not noted.
  constexpr bool reads_back = How.is_stored && !How.is_queued && !Rows::pushes && batch_rounds(Lanes) >= 4;
  unsigned fired = 0;
  each_round<Lanes>(
      tile.count, from.first_thread,
      [&](int i, int round) {
        const int value = payload(i, round);
        if (How.is_stored) spikes[i] = How.is_graded || value == 0 ? value : 1;
        if (!reads_back && value != 0) fired |= 1 << round;
      },
      [&](int first) {
        if (reads_back && is_sent) {
#pragma unroll
          for (int round = 0; round < batch_rounds(Lanes); ++round) {
            const int i = first + round * block_threads;
            if (i < tile.count && spikes[i] != 0) fired |= 1 << round;
          }
        }
        if ((static_cast<unsigned>(!How.is_stored && w.is_observed) | (is_sent ? fired : 0)) == 0) {
          fired = 0;
          return;  // one branch serves the usual case
        }
        if (!How.is_stored && w.is_observed) {
#pragma unroll 1
          for (int round = 0; round < batch_rounds(Lanes) && first + round * block_threads < tile.count;
               ++round) {
            spikes[first + round * block_threads] = fired >> round & 1;
          }
        }
        if (!is_sent) fired = 0;
        for (; fired != 0; fired &= fired - 1) {
          const int i = first + (__ffs(static_cast<int>(fired)) - 1) * block_threads;
          if (i < tile.count)
            send<How>(w, from.group, rows,
                      rows.own_spike(i, from.tiling.first_id + from.tiling.neuron_of(tile.first + i),
                                     How.is_graded ? spikes[i] : 1));
        }
      });
}

template <class W, class Rows>
__forceinline__ void publish_spikes(W& w, const Rows rows) {
  Scratch& scratch = scratch_of(w);
  const unsigned fired = scratch.counts[w.meeting_parity()].fired;
  if (thread() >= block_threads - cluster_blocks) post(w, block_threads - 1 - thread(), false, 0, fired);
  if (thread() == block_threads - 1) {
    if (!is_cluster) publish(w, w.spike_queue(w.id), fired);
    Counts& next = scratch.counts[1 - w.meeting_parity()];
    next.fired = next.listed = next.surplus_senders = next.surplus = 0;
  }
  if (Rows::has_pushes) return;
  parallel_for<32>(min(fired, own_room), block_threads - 256, [&](int k, auto team) {
    const OwnSpike spike = scratch.own[k];
    rows.prefetch_row(team.lane, spike);  // every block is about to read its part
    if (W::exchange_period == 1 && team.leads()) mark_raster(w, w.launch.ports[scratch.own_groups[k]], spike);
  });
}

template <bool HasPayloads>
struct Spikes {
  int count;
  const Scratch& scratch;

  int id(int k) const { return scratch.listed.ids[k]; }
  int payload(int k) const { return HasPayloads ? scratch.listed.payloads[k] : 1; }
};

__forceinline__ int await(const auto& w, const U64* at) {
  U64 word = 0;
  while (!w.is_fresh(word)) word = peek(at);
  return static_cast<int>(word);
}

template <class W>
__forceinline__ void list_spike(const W& w, int position, int id, int payload) {
  scratch_of(w).listed.ids[position] = id;
  if (W::has_payloads) scratch_of(w).listed.payloads[position] = payload;
}

template <class W>
__forceinline__ void collect_heads(const W& w) {
  if (thread() / 32 * 32 >= W::workers * head_words) return;
  Counts& tally = scratch_of(w).counts[w.meeting_parity()];
  const int sender = thread() / head_words;
  const int index = thread() % head_words;
  U64 word = w.tagged(0);
  U64 payload = word;
  int count = 0;
  for (bool waiting = true; waiting;) {
    if (W::workers * head_words % 32 == 0 || sender < W::workers) {
      word = peek_head(w, false, sender, index);
      if (W::has_payloads && index != 0) payload = peek_head(w, true, sender, index);
    }
    count = __shfl_sync(all_lanes, static_cast<int>(word), 0, head_words);
    waiting = __any_sync(all_lanes, !(w.is_fresh(word) && (!W::has_payloads || w.is_fresh(payload))) &&
                                        (index == 0 || index <= count)) != 0;
  }
  if (index != 0 && index <= count)
    list_spike(w, count_up(tally.listed), static_cast<int>(word), static_cast<int>(payload));
  if (index == 0 && count >= head_words) {
    scratch_of(w).surpluses[count_up(tally.surplus_senders)] = {sender, count + 1 - head_words};
    atomicAdd(&tally.surplus, count + 1 - head_words);
  }
}

// Lists one of the spikes that lie past the heads of the queues.
template <class W>
__forceinline__ void collect_surplus(const W& w, int number, int position) {
  const Surplus* from = scratch_of(w).surpluses;
  for (; number >= from->count; ++from) number -= from->count;
  const U64* at = w.spike_queue(from->sender) + head_words + number;
  list_spike(w, position, await(w, at), W::has_payloads ? await(w, at + w.queue_words / 2) : 1);
}

template <class W, class Deliver>
__forceinline__ void collect_spikes(W& w, Deliver deliver) {
  static_assert(W::workers * head_words <= block_threads);
  collect_heads(w);
  __syncthreads();
  const Counts& tally = scratch_of(w).counts[w.meeting_parity()];
  const int surplus = tally.surplus;
  const auto collect_more = [&](int listed, int taken) RANVIER_BODY {
    const int more = min(block_threads - listed, surplus - taken);
    if (thread() < more) collect_surplus(w, taken + thread(), listed + thread());
    __syncthreads();
    return more;
  };
  // A slow delivery is not made twice if one list holds all, nor is that of several steps' spikes, which
  // often have a surplus. Any other would feel the test.
  constexpr bool fills_list = W::has_slow_delivery || W::exchange_period > 1;
  for (int count = tally.listed, taken = 0;; taken += count) {
    if (fills_list && __builtin_expect(taken != surplus, 0)) {
      const int more = collect_more(count, taken);
      count += more, taken += more;
    }
    deliver(Spikes<W::has_payloads>{count, scratch_of(w)});
    __syncthreads();
    if (taken == surplus) return;
    count = fills_list ? 0 : collect_more(0, taken);
  }
}

template <class Deliver>
__forceinline__ void collect_ghost_spikes(auto& w, Deliver deliver) {
  deliver(GhostSpikes{w.launch});
  __syncthreads();
}

}  // namespace ranvier::device

// The step loop, and the parts of a step that are the same for every network and target.
#pragma once

#include "device/target.hpp"

namespace ranvier::device {

// The row that an input emits in this step, or null.
RANVIER_STAGE const int* input_row(const auto& w, const Tile tile, int group, int size, unsigned every) {
  if ((w.step - 1) % every != 0) return nullptr;
  const Port& port = w.launch.ports[group];
  const U64 row = (w.step - 1) / every - core::rows_due(every, w.launch.origin);
  if (row + 1 < port.rows) prefetch(port.feed + (row + 1) * size + tile.first, tile.count);
  return row < port.rows ? port.feed + row * size : nullptr;
}

// The element of a DA's ring that is due `delay` steps after the next step, whose element is `next`.
constexpr int ring_element(int next, int delay, int width) {
  return next + delay - (next + delay >= width ? width : 0);
}

// The neuron numbers of a transposed group's lanes.
template <class Lanes>
inline RANVIER_BODY Lanes neurons_of(Lanes lanes, int channels, int positions) {
  const Lanes position = divide(lanes, channels);
  return add(mul(sub(lanes, mul(position, channels)), positions), position);
}

RANVIER_STAGE void sync_grid(auto& w) {
  arrive(w);
  await_grid(w);
  w.read = w.written = 0;
}

// A grid barrier for stages that do not run in every step, taken only if the next stage conflicts with one
// that has run since the last barrier. Every worker makes these calls at the same points.
RANVIER_STAGE void sync_if_hazard(auto& w, unsigned reads, unsigned writes) {
  if (((w.written & reads) | (w.read & writes)) != 0) sync_grid(w);
  w.read |= reads;
  w.written |= writes;
}

// Makes this warp's calls of a table among the arguments: see emitter/call_table.cpp.
template <class Body>
RANVIER_STAGE void each_call(const auto& w, int table, Body body) {
  I64 place = table + (w.block_class * warp_count + warp()) * call_words;
  do {
    const I64* const row = w.launch.arguments + place;
    place = load_readonly(row + 1);
    body(static_cast<int>(load_readonly(row)),
         [=](int k) RANVIER_BODY { return load_readonly(row + 2 + k); });
  } while (place != 0);
}

// Does what the last step left to this one, unless it was observed: see passes/defer_learning.cpp.
template <class Body>
RANVIER_STAGE void as_of_last_step(auto& w, Body body) {
  if (w.launch_step() == 1 || w.launch.probe_count != 0) return;
  --w.step;
  body();
  ++w.step;
}

// Adds the time since the last lap to a stage's total.
RANVIER_STAGE void lap(auto& w, U64* total) {
  sync_worker();
  const U64 now = ticks();
  if (all_threads().leads()) add_ticks(total, now - w.lap_start);
  w.lap_start = now;
}

RANVIER_STAGE void record(const auto& w) {
  for (int index = 0; index < w.launch.probe_count; ++index) {
    const Probe& probe = w.launch.probes[index];
    const BufferLayout& buffer = probe.buffer;
    const Tile tile = tile_of(w, buffer.tiling);
    if (tile.count == 0 || !buffer.tiling.is_first_copy(tile.index)) continue;
    if (probe.every != 1 && w.step % probe.every != 0) continue;
    const U64 row =
        (probe.every == 1 ? w.step - w.launch.origin : w.step / probe.every - w.launch.origin / probe.every) -
        1;
    const int* values = buffer.shared_offset >= 0
                            ? shared_of(w) + buffer.shared_offset
                            : w.launch.state + buffer.offset + tile.index * buffer.tile_stride;
    if (probe.as_bits != 0) {
      // A tile may start at any byte of a row.
      auto* bytes = reinterpret_cast<unsigned char*>(probe.rows + row * raster_words(buffer.tiling.size)) +
                    tile.first / 8;
      const bool has_words = buffer.tiling.tile % 32 == 0;
      each_nonzero_mask(values, tile.count, [&](int word, unsigned bits) {
        if (has_words) reinterpret_cast<unsigned*>(bytes)[word] = bits;
        for (int k = 4 * word; !has_words && k < min(4 * word + 4, tile.count / 8); ++k)
          bytes[k] = bits >> k % 4 * 8;
      });
      continue;
    }
    for (int element = 0; element < buffer.width; ++element) {
      int* out = probe.rows + (row * buffer.width + element) * buffer.tiling.size + tile.first;
      const int* from = values + element * buffer.element_stride;
      all_threads().each(tile.count, [&](int i) { out[i] = from[i]; });
    }
  }
}

// One launch: a persistent kernel that runs many steps. `Step` is generated.
template <class Step, class W>
RANVIER_STAGE void run_steps(W& w) {
  start_worker(w);
  Step::load_registers(w);
  move_shared(w, true);
  sync_worker();
  Step::prologue(w);
  w.step = w.launch.steps_done;
  w.ring_slot = static_cast<unsigned>(w.step % W::ring_slots) * w.ring_stride;
  int observed_steps = w.launch.probe_count != 0  ? w.launch.steps
                       : w.launch.stages.is_quiet ? 0
                                                  : 1;  // the last so many
#ifdef __CUDACC__
  asm volatile("" : "+r"(observed_steps));  // or each step would begin by reading the launch again
#endif
  for (int left = w.launch.steps; left != 0; --left) {
    if (W::exchange_period > 1 && w.steps_to_meeting == 0) {
      w.steps_to_meeting = core::min(left, W::exchange_period), ++w.meetings;
      if constexpr (W::has_plain_steps) {
        const bool is_safe =
            w.is_near_limits == 0 && (!W::watches_sums || w.launch_step() >= last_watched_step(w));
        w.is_observed = false;
        if (observed_steps <= 1 && all_in_warp(is_safe)) {
          left -= w.steps_to_meeting - 1;
          while (w.steps_to_meeting > 1) w.begin_step(), Step::plain_step(w);
        }
      }
    }
    w.begin_step();
    w.is_last = left == 1;
    w.is_observed = left <= observed_steps;
    Step::step(w);
  }
  move_shared(w, false);
  end_worker(w);
  if ((W::paces_checks && w.is_near_limits != 0) ||
      (W::watches_sums && w.launch_step() < last_watched_step(w)))
    tell_host(&w.launch.alerts->is_near_limits);
}

}  // namespace ranvier::device

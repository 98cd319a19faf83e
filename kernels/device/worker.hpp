// The state of one worker, which is a thread on a CPU and a thread block on a GPU.
#pragma once

#include "device/launch.hpp"

namespace ranvier::device {

constexpr int small_term = 1 << 30;

// What a GPU's step does with its Philox blocks: see with_draws.
enum class Draws : unsigned char { unknown, start, go_on };

// `Config` is generated: emitter/step_emitter.cpp lists its members. Each number there is either a constant
// or read from the launch's arguments.
template <class Config>
struct Worker : Config {
  const Launch& launch;
  int id;
  int block_class = Config::class_of(id);  // workers of one class have tiles of the same groups
  U64 step = 0;
  U64 step_after_observed = launch.stages.was_quiet ? 0 : launch.steps_done + 1;
  unsigned ring_slot = 0;    // where this step's slot starts in the ring that accumulators share
  bool is_observed = false;  // the host may read this step's variables
  bool is_last = false;      // of the launch
  unsigned shared = 0;       // the address of a block's shared memory
  unsigned gates = 0;        // a bit for each of the first 32 gates of passes, which no launch changes
  int steps_to_meeting = 0;  // see passes/space_exchanges.cpp
  int meetings = 0;          // of this launch, with the coming one
  Draws draws = Draws::unknown;
  int fired = 0;
  unsigned listed = 0;
  unsigned barrier_epoch = 0;
  // Bits for the buffers that were written, or read by other workers, since the last grid barrier.
  unsigned written = 0;
  unsigned read = 0;
  int next_tested_step = tested_step_after(launch.steps_done);  // its low half
  // The next three are ints because a GPU's compiler would pack and unpack bools.
  int tests_are_due = 0;
  int checks_are_due = 0;
  int is_near_limits =
      Config::paces_checks && launch.is_near_limits ? 1 : 0;   // some value may be outside its safe region
  mutable unsigned last_watched_step = first_watched_steps();  // on a CPU: see watch_sums
  U64 first_overflow = ~U64{0};                                // on a GPU: see note_overflow
  U64 lap_start = 0;                                           // while stages are timed
  int registers[Config::register_words] = {};                  // variables that a GPU's thread keeps

  // The state is tested once in each period: see passes/pace_checks.cpp.
  [[nodiscard]] int tested_step_after(U64 done) const {
    return static_cast<int>((done / this->check_period + 1) * this->check_period);
  }

  void begin_step() {
    ++step;
    ring_slot = next_ring_slot();
    if (Config::exchange_period > 1) --steps_to_meeting;
  }

  [[nodiscard]] unsigned launch_step() const { return static_cast<unsigned>(step - launch.steps_done); }
  // The DAs may hold large sums as a launch begins.
  [[nodiscard]] unsigned first_watched_steps() const {
    return launch.is_near_limits ? this->watched_steps : 0;
  }
  // Whether a sum is within the limit, and its last term too small to have wrapped it there.
  static bool is_small(auto term, int sum) {
    constexpr unsigned limit = Config::sum_limit;
    return __builtin_expect(term >= -small_term && term < small_term, 1) &&
           __builtin_expect(static_cast<unsigned>(sum) + limit < 2 * limit, 1);
  }

  [[nodiscard]] int parity() const { return static_cast<int>(step & 1); }

  [[nodiscard]] int meeting_parity() const { return Config::exchange_period == 1 ? parity() : meetings & 1; }

  // These three convert between a spike's id and its word in a queue.
  [[nodiscard]] int queued(int spike) const { return spike | steps_to_meeting << spike_id_bits; }
  static int id_of(int word) {
    return Config::exchange_period == 1 ? word : word & ((1 << spike_id_bits) - 1);
  }
  // Where the slot starts that was next when the spike was fired. It may be negative, modulo 2^32.
  [[nodiscard]] unsigned next_ring_slot_of(int word) const {
    return next_ring_slot() -
           (Config::exchange_period == 1 ? 0 : (word >> spike_id_bits) * this->ring_stride);
  }

  [[nodiscard]] unsigned ring_words() const { return Config::ring_slots * this->ring_stride; }
  [[nodiscard]] unsigned next_ring_slot() const {
    return Config::ring_slots == 1 || ring_slot + this->ring_stride == ring_words()
               ? 0
               : ring_slot + this->ring_stride;
  }

  // The slot that is due `delay` steps after the next.
  [[nodiscard]] unsigned later_ring_slot(unsigned delay) const {
    const unsigned ahead = ring_slot + (delay + 1) * this->ring_stride, wrapped = ahead - ring_words();
    return ahead < wrapped ? ahead : wrapped;
  }

  template <class T>
  [[nodiscard]] T* at(U64 byte_offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(launch.state) + byte_offset);
  }

  [[nodiscard]] unsigned* barrier() const { return at<unsigned>(this->barrier_offset); }

  // Each check of overflow has a word, which workers raise to this value if it fails: the complement of the
  // step and the neuron, so that the earliest step and the lowest neuron remain.
  [[nodiscard]] U64* overflow_word(int check) const { return at<U64>(this->overflow_offset) + check; }
  [[nodiscard]] U64 overflow_value(U64 failed_step, unsigned neuron) const {
    return ~((failed_step - launch.origin) << 32 | neuron);
  }

  // No worker can be two meetings ahead of another, so each needs only two queues.
  [[nodiscard]] U64* spike_queue(int sender) const {
    return at<U64>(this->queue_offset) + static_cast<U64>(2 * sender + meeting_parity()) * this->queue_words;
  }

  // A word that carries the step of its meeting needs no memory fence. A tag is never 0, and the host clears
  // tagged words to 0 before the 31 bits of the step can repeat.
  [[nodiscard]] unsigned tag() const { return static_cast<unsigned>(step + steps_to_meeting) | 0x80000000U; }
  [[nodiscard]] U64 tagged(unsigned value) const { return U64{tag()} << 32 | value; }
  [[nodiscard]] bool is_fresh(U64 word) const { return static_cast<unsigned>(word >> 32) == tag(); }
};

struct Sender {
  Tiling tiling;
  int group;
  int first_thread;
};

// A worker's part of a group. It is empty if the worker has none.
struct Tile {
  int index;
  int first;
  int count;
};

template <class W>
constexpr Tile tile_of(const W& w, const Tiling tiling) {
  const int index = (W::workers == 1 ? 0 : w.id) - tiling.first_worker;
  if (tiling.copies == W::workers) return {index, 0, tiling.size};
  if (index < 0 || index >= tiling.tiles) return {0, 0, 0};
  return {index, tiling.first_of(index), core::min(tiling.tile, tiling.size - tiling.first_of(index))};
}

constexpr U64 raster_words(int lanes) { return (lanes + 31) / 32; }

inline unsigned* raster_row(const auto& w, const Port& port) {
  return port.raster + U64{static_cast<unsigned>(w.step - w.launch.origin - 1)} * port.raster_words;
}

// A pass may have no flags on one side.
inline bool is_flagged(decltype(nullptr), int /*index*/) { return false; }
inline bool is_flagged(const auto flags, int index) { return flags[index] != 0; }

// A list of sources has a count, and the id and the payload of each. This list has every source.
struct AllSources {
  int count;

  [[nodiscard]] int id(int k) const { return k; }
};

// A list of any groups' spikes, as a list of one group's neurons. The others' become negative.
template <class List>
struct SpikesOf {
  const List& spikes;
  int first_id;
  int size;
  int count = spikes.count;

  [[nodiscard]] int id(int k) const {
    const int neuron = spikes.id(k) - first_id;
    return neuron < size ? neuron : -1;
  }
};

template <class List>
SpikesOf<List> spikes_of(const List& spikes, int first_id, int size) {
  return {spikes, first_id, size};
}

// A list of a transposed group's lanes, as a list of its neurons.
template <class List>
struct AsNeurons {
  const List& lanes;
  Tiling tiling;
  int count = lanes.count;

  [[nodiscard]] int id(int k) const { return tiling.neuron_of(lanes.id(k)); }
  [[nodiscard]] int payload(int k) const { return lanes.payload(k); }
};

template <class List>
AsNeurons<List> as_neurons(const List& lanes, const Tiling tiling) {
  return {lanes, tiling};
}

// The spikes that the host gives to a shard's ghost entry point.
struct GhostSpikes {
  const Launch& launch;
  int count = launch.stages.spike_count;

  [[nodiscard]] int id(int k) const {
    return launch.ports[launch.stages.spikes[k].group].first_id + launch.stages.spikes[k].neuron;
  }
  [[nodiscard]] int payload(int k) const { return launch.stages.spikes[k].payload; }
};

}  // namespace ranvier::device

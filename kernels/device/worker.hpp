// The state of one worker, which is a thread on a CPU and a block on a GPU.
#pragma once

#include "device/sizes.hpp"

namespace ranvier::device {

// Checks that cannot fail for some steps are skipped in them: see codegen/safe_steps.hpp. The last safe step
// is checked too, so that the next is safe or has its DAs unfolded.
constexpr int checked_step_after(U64 step) {
  constexpr U64 period = safe_steps > 1 ? safe_steps - 1 : 1;
  return static_cast<int>((step / period + 1) * period);
}

struct Worker {
  const Launch& launch;
  int id;
  int role = role_of(id);  // workers of one role have tiles of the same groups
  U64 step = 0;
  U64 step_after_watch = launch.leg.was_quiet ? 0 : launch.steps_done + 1;
  unsigned due = 0;         // the start of this step's slot in the fabric's ring
  bool is_watched = false;  // the host may look at this step's variables
  unsigned shared = 0;      // the address of a block's shared memory
  unsigned gates = 0;       // a bit for each of the first few, since none changes during a launch
  int fired = 0;
  unsigned listed = 0;
  unsigned meetings = 0;
  // Since all workers last met: whether variables of sources were written, or read by their targets.
  bool sources_written = false;
  bool sources_read = false;
  int next_checked_step = checked_step_after(launch.steps_done);  // its low half
  int checks_are_due = 0;  // these two are no bools, which a GPU's compiler would pack and unpack
  int is_near_limits = launch.is_near_limits ? 1 : 0;  // some value may be outside its safe region
  int held[held_words] = {};                           // variables that a GPU's thread keeps in registers

  [[nodiscard]] int parity() const { return static_cast<int>(step & 1); }

  [[nodiscard]] unsigned next_due() const {
    return due + fabric.slot_pitch == fabric.slots * fabric.slot_pitch ? 0 : due + fabric.slot_pitch;
  }

  template <class T>
  [[nodiscard]] T* at(U64 byte_offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(launch.state) + byte_offset);
  }

  [[nodiscard]] unsigned* barrier() const { return at<unsigned>(barrier_offset); }

  // A worker cannot be two steps ahead of another, so two mailboxes each are enough.
  [[nodiscard]] U64* mailbox(int sender) const {
    return at<U64>(mail_offset) + static_cast<U64>(2 * sender + parity()) * mailbox_words;
  }

  // A word that carries its step needs no fence. The tag is never 0, which is what the host clears such
  // words to before a tag can come round again.
  [[nodiscard]] unsigned tag() const { return static_cast<unsigned>(step) | 0x80000000U; }
  [[nodiscard]] U64 tagged(unsigned value) const { return U64{tag()} << 32 | value; }
  [[nodiscard]] bool is_fresh(U64 word) const { return static_cast<unsigned>(word >> 32) == tag(); }
};

struct Sender {
  Tiling tiling;
  int group;
  int rotation;
};

// A worker's part of a group. It is empty if the worker has none.
struct Tile {
  int index;
  int first;
  int count;
};

constexpr Tile tile_of(const Worker& w, const Tiling tiling) {
  const int index = (worker_count == 1 ? 0 : w.id) - tiling.first_worker;
  if (tiling.copies == worker_count) return {index, 0, tiling.size};
  if (index < 0 || index >= tiling.tiles) return {0, 0, 0};
  return {index, tiling.first_of(index), core::min(tiling.tile, tiling.size - tiling.first_of(index))};
}

constexpr U64 raster_words(int lanes) { return (lanes + 31) / 32; }

inline unsigned* raster_row(const Worker& w, const Port& port) {
  return port.raster + U64{static_cast<unsigned>(w.step - w.launch.origin - 1)} * port.raster_words;
}

// The sum that an entry of the fabric adds to, counted from the ring's first.
inline unsigned place_of(Entry entry, unsigned next_due) {
  const auto place =
      static_cast<unsigned>(fabric.has_weights ? entry & ((U64{1} << fabric.place_bits) - 1) : entry);
  if (fabric.slots == 1) return place;
  const unsigned ahead = next_due + place;
  const unsigned wrapped = ahead - fabric.slots * fabric.slot_pitch;
  return ahead < wrapped ? ahead : wrapped;
}

inline int amount_of(Entry entry, int factor) {
  if (!fabric.has_weights) return factor;
  if (sizeof entry == 8)
    return core::mul(static_cast<int>(static_cast<I64>(entry) >> fabric.place_bits), factor);
  return core::mul(
      (sizeof entry == 2 ? static_cast<short>(entry) : static_cast<int>(entry)) >> fabric.place_bits, factor);
}

// What an entry adds for a spike of source `id`, where that may not fit 32 bits.
inline I64 exact_amount_of(Entry entry, int id, int payload) {
  return static_cast<I64>(amount_of(entry, factor_of(id))) * payload;
}

// Lists of sources have a count, and the number and payload of each. This one has them all.
struct Everyone {
  int count;

  [[nodiscard]] int id(int k) const { return k; }
};

// The spikes of a late leg.
struct LateSpikes {
  const Launch& launch;
  int count = launch.leg.spike_count;

  [[nodiscard]] int id(int k) const {
    return launch.ports[launch.leg.spikes[k].group].first_id + launch.leg.spikes[k].neuron;
  }
  [[nodiscard]] int payload(int k) const { return launch.leg.spikes[k].payload; }
};

}  // namespace ranvier::device

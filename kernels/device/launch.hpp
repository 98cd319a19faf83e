// What the host tells generated code. That code embeds this file, so it needs no library.
#pragma once

#include "core/arithmetic.hpp"

namespace ranvier::device {

using core::I64;
using core::U64;

// Workers first_worker.. each own `tile` neurons of a group, with all their incoming synapses.
struct Tiling {
  int size;
  int tile;  // a multiple of 32, for whole vectors and whole words of a raster
  int first_worker;
  int tiles;
  int first_id;  // spikes travel as numbers that run through all groups
  // If not 0, so many workers in a row each have a copy of the same neurons: the whole group, or on a GPU the
  // run of it that their synapses come from.
  int copies;

  [[nodiscard]] constexpr bool is_copied() const { return copies != 0; }
  [[nodiscard]] constexpr bool is_first_copy(int index) const { return copies == 0 || index % copies == 0; }
  [[nodiscard]] constexpr int first_of(int index) const {
    return copies == 0 ? index * tile : copies == tiles ? 0 : index / copies * tile;
  }

  bool operator==(const Tiling&) const = default;
};

// Where a variable lies: element e of lane i of tile t is word offset + e * element_pitch + t * tile_pitch +
// i. Lanes past the group's end are there too, and hold nothing of meaning.
struct Home {
  Tiling tiling;
  int width;
  int resident;  // its offset in the worker's own memory during a launch; negative if it stays
  U64 offset;
  U64 element_pitch;
  U64 tile_pitch;

  bool operator==(const Home&) const = default;
};

// What becomes of a group's spikes.
struct Sending {
  bool is_graded;
  bool is_stored;  // in every step, and not only when the host may look
  bool is_mailed;
  bool has_rows;  // in the fabric
};

// The fabric joins all connections whose weights no program changes into one row for each source. An entry
// has the place of a sum in its low bits, counted from the next step's slot of a ring, and a weight above
// them.
struct Fabric {
  int sources;     // it has rows for the spikes with lower numbers
  bool is_pushed;  // by the spike's sender; if not, each worker pulls its own piece of the row
  bool is_resident;
  int place_bits;
  bool has_weights;  // if not, all of a source's synapses have its factor
  unsigned slots;
  unsigned slot_pitch;
  unsigned worker_pitch;
  int team;   // threads that share a piece
  int depth;  // entries that each has on their way at once
  U64 sums;   // in words; the next two are in bytes
  U64 pieces;
  U64 entries;
  unsigned carry_distance;  // from each sum to its carries; 0 if no DA in the ring has any
};

// One group's way in and out.
struct Port {
  const int* feed;
  U64 rows;
  // Rows of bits or of payloads, one for each step. A spike marks its own place, so silence costs nothing.
  unsigned* raster;
  int raster_words;  // in a row
  int first_id;
  bool as_bits;

  bool operator==(const Port&) const = default;
};

struct Tap {
  Home home;
  int* rows;
  U64 every;
  int as_bits;

  bool operator==(const Tap&) const = default;
};

// These two mirror ranvier_spike and ranvier_stage_range.
struct LateSpike {
  int group;
  int neuron;
  int payload;

  bool operator==(const LateSpike&) const = default;
};

struct Leg {
  int kind;
  bool is_quiet;
  bool was_quiet;
  int spike_count;
  const LateSpike* spikes;
};

// What workers tell the host. It is in the host's memory, so that the host need not fetch it.
struct Alerts {
  int has_overflowed;
  int is_near_limits;  // after the last step
  int has_carried;     // ever; on a CPU only
};

struct Launch {
  int* state;  // the whole of the plan's memory
  const Port* ports;
  const Tap* taps;
  int tap_count;
  int steps;
  U64 origin;  // the step after which feeds and taps begin
  U64 steps_done;
  Leg leg;
  Alerts* alerts;
  bool is_near_limits;  // the last launch said so, or the host has changed the state since
};

constexpr unsigned unused_place = 0x8000;  // pads a column of cuda_bit_columns.cuh
constexpr int barrier_words = 64;
constexpr int line_words = 16;  // of 64 bits
constexpr int most_block_threads = 1024;
constexpr int most_held_lanes = 8192;    // of one group, that a block can keep in registers
constexpr int scratch_bytes = 15 << 10;  // of a block's shared memory, before what is resident

}  // namespace ranvier::device

// What the host passes to generated code. That code embeds this file, so it uses no library.
#pragma once

#include "core/arithmetic.hpp"

namespace ranvier::device {

using core::I64;
using core::U64;

// How a group is divided: workers first_worker.. each own `tile` lanes, with all their incoming synapses.
struct Tiling {
  int size = 0;
  int tile = 0;  // a multiple of 32, for whole vectors and whole words of a raster; on a GPU, at times of 8
  int first_worker = 0;
  int tiles = 0;
  int first_id = 0;  // a spike's id is its neuron plus this, so that ids run through all groups
  // If not 0, the group is replicated, and so many neighbouring workers hold the same neurons.
  int copies = 0;
  // If not 1, neurons that the network numbers [channel][position] lie in lanes [position][channel].
  int channels = 1;
  int slabs = 1;  // equal runs of neurons, each of which has so many channels and is transposed by itself

  [[nodiscard]] constexpr bool is_replicated() const { return copies != 0; }
  [[nodiscard]] constexpr bool is_first_copy(int index) const { return copies == 0 || index % copies == 0; }
  [[nodiscard]] constexpr int first_of(int index) const {
    return copies == 0 ? index * tile : copies == tiles ? 0 : index / copies * tile;
  }

  [[nodiscard]] constexpr bool is_transposed() const { return channels != 1; }
  [[nodiscard]] constexpr int positions() const { return size / (channels * slabs); }
  [[nodiscard]] constexpr int neuron_of(int lane) const {
    return is_transposed() ? transposed(lane, positions(), channels) : lane;
  }
  [[nodiscard]] constexpr int lane_of(int neuron) const {
    return is_transposed() ? transposed(neuron, channels, positions()) : neuron;
  }
  [[nodiscard]] constexpr int transposed(int index, int rows, int columns) const {
    const int own = slabs == 1 ? index : index % (rows * columns);
    return index - own + own % columns * rows + own / columns;
  }

  bool operator==(const Tiling&) const = default;
};

// Where a variable lies: element e of lane i of tile t is word offset + e * element_stride + t * tile_stride
// + i. The last tile is padded with lanes that mean nothing.
struct BufferLayout {
  Tiling tiling;
  int width;
  int shared_offset;  // in the worker's shared memory during a launch; negative if it stays in global memory
  U64 offset;
  U64 element_stride;
  U64 tile_stride;

  bool operator==(const BufferLayout&) const = default;
};

// What becomes of a group's spikes.
struct Sending {
  bool is_graded;
  bool is_stored;  // in every step, and not only in those that the host observes
  bool is_queued;  // for other workers to read
};

// A group's input rows and its raster of spikes.
struct Port {
  const int* feed;
  U64 rows;
  // Rows of bits or of payloads, one for each step. A spike marks its own place, so silence costs nothing.
  unsigned* raster;
  int raster_words;  // in a row
  int first_id;
  bool as_bits;
  int is_probed;  // some probe reads one of its variables

  bool operator==(const Port&) const = default;
};

struct Probe {
  BufferLayout buffer;
  int* rows;
  U64 every;
  int as_bits;

  bool operator==(const Probe&) const = default;
};

// Mirrors ranvier_spike.
struct GhostSpike {
  int group;
  int neuron;
  int payload;

  bool operator==(const GhostSpike&) const = default;
};

// Mirrors ranvier_stage_range. All is 0 unless the image is a shard.
struct StageRange {
  int entry;
  bool is_quiet;
  bool was_quiet;
  int spike_count;
  const GhostSpike* spikes;
};

// Flags that workers raise. They lie in the host's memory, so that the host need not fetch them.
struct Alerts {
  int has_overflowed;
  int is_near_limits;  // after the last step
  int has_carried;     // ever; on a CPU only
};

struct Launch {
  int* state;            // the start of the program's global memory
  const I64* arguments;  // the numbers that were not compiled in
  const Port* ports;
  const Probe* probes;
  int probe_count;
  int steps;
  U64 origin;  // the step after which the rows of feeds and probes begin
  U64 steps_done;
  StageRange stages;
  Alerts* alerts;
  bool is_near_limits;  // the last launch said so, or the host has changed the state since

  // A batch has its members' memories, ports and probes one after another.
  int* first_state;
  int members;
  int port_count;  // of each member
  U64 member_words;

  [[nodiscard]] constexpr Launch of_member(int member) const {
    Launch own = *this;
    own.state += member * member_words;
    own.ports += static_cast<I64>(member) * port_count;
    own.probes += static_cast<I64>(member) * probe_count;
    return own;
  }
};

// A gather or a scatter between an array in global memory and consecutive elements.
struct ElementCopy {
  char* array;
  const U64* indices;
  char* elements;
  U64 count;
  int bytes;  // of an element
  bool is_scatter;
};

// Where exchanges are spaced, a queued spike has above its id the steps for which it waited.
constexpr int spike_id_bits = 26;
constexpr int call_words = 5;  // of a row in a table of calls: its statement, the next row, and three numbers
constexpr int published_steps = 4;  // see passes/publish_source_state.cpp
constexpr int barrier_words = 64;
constexpr int line_words = 16;             // of 64 bits in a cache line
constexpr int most_launch_steps = 100000;  // on a GPU
constexpr int most_block_threads = 1024;
constexpr int most_blocks = 128;           // one round of a block's threads reads 8 words of each spike queue
constexpr int most_register_lanes = 8192;  // of one group, that a block can keep in registers
constexpr int scratch_bytes = 15 << 10;    // of a block's shared memory, before its buffers

}  // namespace ranvier::device

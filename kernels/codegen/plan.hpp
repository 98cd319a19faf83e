// How a compiled engine divides an image among its workers and arranges it in one block of memory. It ignores
// the image's cores, and follows from shapes alone.
#pragma once

#include "codegen/bit_columns.hpp"
#include "codegen/fabric_plan.hpp"
#include "codegen/safe_steps.hpp"

namespace ranvier::kernels {

// One number for each synapse, at a byte offset.
struct Plane {
  std::uint64_t offset = 0;
  std::uint32_t bytes = 0;  // of each; 0 if there is no such plane
};

// The parts of device/cpu_bit_columns.hpp, at byte offsets.
struct BitColumnsPlan {
  std::uint32_t words = 0;  // 0 unless the connection lies that way
  std::uint64_t starts, first_words, places, bits, heard, is_fresh;
  std::uint64_t heard_pitch;  // from one worker to the next, in words
};

// The same for device/cuda_bit_columns.cuh.
struct GpuBitColumnsPlan {
  Span span;
  std::uint32_t pitch;  // from one column to the next, in synapses
  std::uint64_t places, is_fresh;
  std::uint32_t bits, heard;  // homes, of which a tile's words are taken as one run
};

// A connection outside the fabric. Indexed synapses are in order of source, then target, then ordinal; dense
// ones are [strip][source][target in the strip]. A field's plane holds value / 2^shift.
struct RowsPlan {
  [[nodiscard]] bool has_bits() const { return by_target.words != 0 || by_span.span.sources != 0; }

  std::uint64_t synapses = 0;  // with the padding of a dense matrix
  std::uint32_t strip = 0;
  std::uint32_t strip_rows = 0;  // from one strip to the next
  Plane pieces;                  // these two are for indexed rows
  Plane targets;
  Plane column_starts;  // and these if a pass visits their columns
  Plane columns;
  BitColumnsPlan by_target = {};  // one of these two may take the place of those four
  GpuBitColumnsPlan by_span = {};
  std::vector<Plane> fields;
  std::uint32_t sums = core::none;  // the home of [delay][target] sums that wait for a finish hook
  bool delivers = false;
  bool delivery_reads_sources = false;
  bool shares_sources = false;  // workers read variables of sources that other workers write
};

struct GroupPlan : device::Sending {
  device::Tiling tiling{};
  int group = 0;
  int rotation = 0;                    // the thread that has a tile's first lane
  std::uint32_t role = 0;              // none if every worker has a copy of it all
  std::uint32_t follows = core::none;  // the group whose workers have copies of its runs
  bool is_local = false;               // every worker that needs its spikes has them in its own memory
  std::uint32_t bounds = core::none;   // the home of where its rows of the fabric start and end
};

struct HomePlan : device::Home {
  std::uint32_t group = core::none;  // none if it is uniform
  int held = -1;                     // its first register, if it has some
};

struct Plan {
  Plan(const ShardView& image, const Hardware& hardware);

  bool is_gpu;
  bool shares_code = false;  // see definitions.hpp; nothing is then held in registers
  std::uint32_t workers = 1;
  int block_threads = device::most_block_threads;
  std::vector<std::uint32_t> role_starts{0};  // the first worker of each
  std::vector<GroupPlan> groups;
  std::vector<HomePlan> homes;  // the image's variables, and then the plan's own
  std::vector<RowsPlan> connections;
  FabricPlan fabric;
  std::map<std::uint32_t, std::uint32_t> folds;   // see folding.hpp; their variables lie a slot past the DAs
  std::map<std::uint32_t, std::uint64_t> boards;  // by collective, if its tiles post their parts
  std::map<std::uint32_t, std::uint64_t> lane_boards;  // or their keys: device/cuda_collectives.cuh
  std::uint32_t resident_words = 0;
  std::uint64_t resident_offset = 0;  // in words; each worker's lie together here between launches
  std::uint32_t held_words = 1;
  // The first register of a `random` instruction that keeps its block, by group, stream and place in the
  // code.
  std::map<std::array<std::uint64_t, 3>, int> held_draws;
  std::map<std::uint32_t, SafeRegion> safe_regions;  // by group
  int safe_steps = 0;                                // the least of theirs
  std::uint32_t mailbox_words = 0;                   // 0 if nothing is mailed
  bool has_payloads = false;
  std::uint64_t barrier_offset = 0;  // these are in bytes
  std::uint64_t mail_offset = 0;
  std::uint64_t overflow_offset = 0;  // see device/checks.hpp
  std::uint64_t tagged_bytes = 0;     // the mail and the boards
  std::uint64_t bytes = 0;
};

// Whether a pass uses variables of sources at the synapses.
bool reads_sources(const ShardView& image, const core::Pass& pass);

// Whether every run of a collective lies in one tile.
inline bool is_local(const core::Collective& collective, const device::Tiling& tiling) {
  return tiling.tiles == 1 || tiling.is_copied() || tiling.tile % collective.block == 0;
}

inline bool is_load(const core::Instruction& instruction) {
  return instruction.op == RANVIER_OP_LOAD || instruction.op == RANVIER_OP_LOADX;
}

}  // namespace ranvier::kernels

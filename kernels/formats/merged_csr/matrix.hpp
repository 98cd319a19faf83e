// The shape of the merged CSR matrix. It joins all static sparse connections into one row for each source. An
// entry has the place of a sum in its low bits, counted from the first slot of the program's ring that any
// can reach, and a weight above them. So one loop delivers every connection, accumulator and delay.
#pragma once

#include "formats/fixed_weights.hpp"
#include "formats/format.hpp"

namespace ranvier::kernels {

struct MergedMatrix {
  // Sets all that follows `weights`, puts the accumulators into the program's ring, and adds the buffers.
  Refusals lay_out(Program& program);

  // Which part of a row holds the synapses onto a lane of a group.
  [[nodiscard]] std::uint32_t part_of(const Tiling& targets, std::uint32_t lane) const {
    return is_pushed ? 0 : targets.first_worker + lane / targets.tile;
  }

  [[nodiscard]] bool has_payloads(const Program& program) const;

  struct Factor {
    int end_id;  // it holds for the spikes with lower ids that no earlier factor covers
    int value;
  };
  static constexpr std::size_t most_factors = 4;  // each costs every spike a comparison

  std::map<std::uint32_t, FixedWeights> weights;  // by connection

  std::map<std::uint32_t, std::vector<std::uint32_t>> outgoing;  // connections, by source group
  std::uint32_t sources = 0;                                     // spikes with lower ids have rows
  std::uint64_t entry_count = 0;
  bool is_pushed = false;  // by the spike's sender; if not, each worker pulls its own part of the row
  // All of one worker's parts lie together, on few pages or in its cache. If not, blocks read a row together,
  // after one prefetch.
  bool is_worker_major = false;
  std::uint32_t row_parts = 1;       // one for each worker, if rows are pulled
  std::uint64_t carry_distance = 0;  // from each sum to its carries; 0 if no accumulator has any
  std::uint64_t fused_words = 0;  // the first so many of a worker's sums are variables of fused accumulators
  bool is_all_fused = false;
  std::uint32_t least_delay = none;
  std::uint32_t longest_delay = 0;
  int weight_bits = 1;  // with the sign
  int place_bits = 0;
  bool has_weights = false;  // if not, all of a source's synapses have its factor
  std::uint32_t weight_shift = 0;
  std::vector<Factor> factors;
  int team = 1;        // threads that share a part of a row
  int depth = 1;       // entries that each of them has in flight
  int sure_depth = 0;  // of those, the ones that every row has. If not 0, one round takes any row

  std::uint32_t row_ptr = none;  // the rest are buffers
  std::uint32_t entries = none;
  std::uint32_t surplus = none;
  std::uint32_t peaks = none;  // by source: no less than its row adds to any one sum, in size
  std::map<std::uint32_t, std::uint32_t> bounds;  // by source group: where each row starts and ends

 private:
  Refusals refuse_misfits(const core::ImageView& image);
  std::uint64_t place_accumulators(Program& program);
  bool shape_ring(Program& program);
  std::uint32_t shape_entries(const Program& program);
  void size_teams(const Program& program);
  void size_full_rows(const Program& program);
};

}  // namespace ranvier::kernels

// Reads and writes some SynMem words of an ordinary image, whose synapses the ranks hold in layouts of their
// own. Only the ranks' words that hold the same synapses travel.
#pragma once

#include "mpi/leader.hpp"

namespace ranvier::mpi {

class WordMap {
 public:
  // Fetches the ranks' words for checked ranges of a connection that is not a shared kernel.
  WordMap(Leader& leader, const core::ImageView& whole, uint32_t connection,
          std::span<const core::WordRange> ranges);

  // `words` are those of the ranges, one after another.
  void read(uint64_t* words) const;
  void write(const uint64_t* words);

 private:
  // Consecutive synapses of a row that lie on one rank.
  struct Run {
    core::Submatrix part;
    uint32_t repeats_before;  // synapses into its first target that come before it in the row
    uint32_t synapses;
    core::Slot given;              // of its first synapse, in the ranges' words
    core::WordRange on_rank = {};  // the words that hold it, in the metadata image
    core::Slot held = {};          // of its first synapse, in `held_`
  };

  void widen_ranges();
  // Calls visit(place in the words of `ranges_`, count) for each range that was asked for.
  template <class Visit>
  void for_each_asked(Visit visit) const;
  void read_synapses(uint64_t* words) const;
  void write_synapses(const uint64_t* words);
  void find_runs();
  void locate_runs();
  void fetch_runs();
  // Calls visit(slot in the ranges' words, slot in `held_`) for each synapse.
  template <class Visit>
  void for_each_synapse(Visit visit) const;

  Leader& leader_;
  const core::ImageView& whole_;
  uint32_t index_;
  const core::Connection& connection_ = whole_.connections[index_];
  const core::Connection& sharded_ = leader_.metadata().image.connections[index_];
  std::span<const core::WordRange> asked_;
  std::vector<core::WordRange> ranges_;  // those, widened where they cut a wide synapse
  bool is_wide_ = connection_.synapse_bits > 64;
  std::map<uint32_t, std::vector<Run>> runs_;  // by segment of the metadata image
  std::vector<core::WordRange> held_ranges_;
  std::vector<uint64_t> held_;
};

}  // namespace ranvier::mpi

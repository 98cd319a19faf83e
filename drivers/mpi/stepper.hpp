// Runs a slice of steps on one rank, and exchanges spikes and collectives with the other ranks.
#pragma once

#include "core/requests.hpp"
#include "mpi/ghost_variables.hpp"

namespace ranvier::mpi {

// The communicator and the exchanges, which all open devices of a process use.
struct Links {
  World world;
  Exchange spikes{world, 0};
  Exchange collectives{world, 1};  // also for ghosts' variables
};

struct TappedSpike {
  uint32_t step;  // from 0, in the slice
  ranvier_spike spike;
};

class Stepper {
 public:
  // The slice numbers groups and variables as the whole network does. Its taps' `rows` are ignored.
  Stepper(const core::ImageView& tables, const Partition& partition, const ShardImage& shard,
          const Emulator& emulator, Links& links, const core::Slice& slice);

  // Returns the seconds taken. At the end, every spike has been delivered.
  double run();

  ranvier_overflow overflow{};     // the first. The run goes on, or the other ranks would wait forever
  std::vector<TappedSpike> fired;  // by the populations whose spikes are tapped
  std::vector<std::vector<int32_t>> records;  // for each other tap, [rows][width][reported lanes]

 private:
  // A local population whose spikes a ghost or a tap needs.
  struct SpikeSource {
    uint32_t group;
    uint32_t first_neuron;
    bool has_ghost;
    bool is_tapped;
    ranvier_tap tap;
    uint64_t row_words;
    std::vector<int32_t> rows;
  };

  void choose_sources();
  void step_with_exchange();
  void run_windows();
  void advance(uint64_t steps);
  void run_split_phases();
  void run_entry(uint32_t kind, uint64_t steps);
  void call(ranvier_stage_range stages, uint64_t steps);
  void choose_feeds(uint64_t steps);
  void list_spikes(const SpikeSource& source, uint32_t row);
  void route_spikes(std::span<const uint64_t> words);
  void collect_spikes(bool with_own);
  void deliver(uint64_t steps_done);

  const core::ImageView& tables_;
  const Partition& partition_;
  const ShardImage& shard_;
  const Emulator& emulator_;
  Links& links_;
  core::Slice slice_;
  uint64_t done_ = slice_.steps_done;
  uint64_t end_ = done_ + slice_.steps;
  GhostVariables ghost_variables_{tables_, partition_, shard_, emulator_, links_.world.rank()};
  bool is_read_in_steps_ = ghost_variables_.reads_state();
  uint32_t split_phases_ = split_phases(tables_, partition_);
  bool has_update_entry_ = Shard{shard_.ranges}.has(RANVIER_GHOST);
  bool has_delayed_finish_ = false;
  bool is_recording_ = false;  // a tap reads variables, so the engine must keep them exact in every step
  uint64_t window_ = 1;        // the steps from one exchange to the next
  uint64_t overlap_ = 0;       // the steps that run while an exchange is under way
  uint64_t window_start_ = done_;
  std::vector<SpikeSource> sources_;
  std::vector<ranvier_feed> feeds_;
  std::vector<ranvier_tap> taps_;
  // Batches of spikes: a word with the step in the window, the group and the count, and then a word for each
  // spike, with its payload and neuron.
  std::vector<uint64_t> outgoing_;
  std::vector<std::vector<ranvier_spike>> spike_batches_;  // for delayed ghosts, by step in the window
  std::vector<std::vector<int32_t>> ghost_rows_;  // this step's payloads of each undelayed ghost, by group
  std::vector<int32_t*> ghost_payloads_;          // the payloads to clear after the step
};

}  // namespace ranvier::mpi

// Runs a slice of steps on one rank, in time with the others.
#pragma once

#include "core/requests.hpp"
#include "mpi/collectives.hpp"

namespace ranvier::mpi {

// What every device of a process shares.
struct Links {
  World world;
  Exchange spikes{world, 0};
  Exchange collectives{world, 1};
};

struct Fired {
  uint32_t step;  // from 0, in the slice
  ranvier_spike spike;
};

class Stepper {
 public:
  // The slice has the network's numbers. Its taps' rows are not used.
  Stepper(const core::ImageView& tables, const Division& division, const Share& share,
          const Emulator& emulator, Links& links, const core::Slice& slice);

  // Returns its seconds. At the end no spike is still on its way.
  double run();

  ranvier_overflow overflow{};                // the first; the other ranks wait for this one, so it goes on
  std::vector<Fired> fired;                   // by the populations whose spikes are tapped
  std::vector<std::vector<int32_t>> records;  // for each other tap, [rows][width][reported lanes]

 private:
  // A population of this rank whose spikes someone needs.
  struct Speaker {
    uint32_t group;
    uint32_t first_neuron;
    bool is_heard;
    bool is_tapped;
    ranvier_tap tap;
    uint64_t row_words;
    std::vector<int32_t> rows;
  };

  void choose_speakers();
  void step_together();
  void run_windows();
  void advance(uint64_t steps);
  void run_cut_phases();
  void run_leg(uint32_t kind, uint64_t steps);
  void call(ranvier_stage_range leg, uint64_t steps);
  void choose_feeds(uint64_t steps);
  void list_spikes(const Speaker& speaker, uint32_t row);
  void hear(std::span<const uint64_t> words);
  void hear_all(bool with_own);
  void deliver(uint64_t steps_done);

  const core::ImageView& tables_;
  const Division& division_;
  const Share& share_;
  const Emulator& emulator_;
  Links& links_;
  core::Slice slice_;
  uint64_t done_ = slice_.steps_done;
  uint64_t end_ = done_ + slice_.steps;
  uint32_t cut_phases_ = cut_phases(tables_, division_);
  bool has_update_leg_ = Shard{share_.portions}.has(RANVIER_GHOST);
  bool has_late_finish_ = false;
  bool is_recording_ = false;  // variables, which the engine must then keep exact in every step
  uint64_t window_ = 1;        // the steps from one exchange to the next
  uint64_t lead_ = 0;          // the steps that are run while one is under way
  uint64_t window_start_ = done_;
  std::vector<Speaker> speakers_;
  std::vector<ranvier_feed> feeds_;
  std::vector<ranvier_tap> taps_;
  // Runs of spikes: a word with their step in the window, group and count, then each's payload and neuron.
  std::vector<uint64_t> outgoing_;
  std::vector<std::vector<ranvier_spike>> volleys_;  // for late mirrors, by their step in the window
  std::vector<std::vector<int32_t>> prompt_rows_;    // by group of the share
  std::vector<int32_t*> prompt_cells_;               // that are not 0
};

}  // namespace ranvier::mpi

// Runs operators round a slice of the cores' steps. Operators that feed the cores run before the slice (the
// early phase), and the others after it (the late phase). If spikes feed back into an early operator, all
// operators are early and a slice is one step: lockstep.
#pragma once

#include <ranvier/abi/driver.h>

#include <ranvier/session.hpp>

#include "operators/program.hpp"

namespace ranvier::operators {

struct SliceOfCall {
  const Inputs& inputs;
  const std::vector<ranvier_feed>& feeds;  // the slice's rows of the inputs that are not real
  std::uint64_t start;  // the steps that were done when the call began, from which rows count
  std::uint64_t done;
  std::uint64_t steps;
  std::span<const ranvier_tap> taps;  // on operators' fields
};

class Schedule {
 public:
  Schedule(const Image& image, Plugins plugins, const std::filesystem::path& home, const std::string& device);

  [[nodiscard]] bool is_lockstep() const { return is_lockstep_; }
  // The host memory that a slice takes.
  [[nodiscard]] double bytes_per_step() const;
  // Reads the latest spikes of the populations that are operands. Needed after anything but a slice has
  // changed the cores' state.
  void read_spikes(const Session& session);

  // Adds the emitters' rows and the populations' taps to what the device is asked.
  void before_cores(const SliceOfCall& slice, std::vector<ranvier_feed>& feeds,
                    std::vector<ranvier_tap>& taps);
  void after_cores(const SliceOfCall& slice);

  Program program;

 private:
  struct Phase {
    std::vector<const Source*> inputs;
    std::vector<bool> has_field;
    std::unique_ptr<CommandGraph> commands;
  };
  // An array, as it was in each step of the slice.
  struct Rows {
    [[nodiscard]] Transfer transfer(std::uint64_t steps) {
      return {cells->first, cells->size, reals.data(), steps};
    }

    DeviceArray* cells;
    const core::Group* group = nullptr;
    Words reals = {};
    std::vector<std::int32_t> spikes = {};  // as the cores have them
  };

  void forget_transfers();
  void feed(const Source& input, const SliceOfCall& slice);
  // Runs the phase with its own transfers, and those already in `feeds_` and `probes_`.
  void run(const Phase& phase, const SliceOfCall& slice);

  const core::ImageView& image_;
  const OperatorGraph& graph_;
  bool is_lockstep_ = false;
  Phase early_;
  Phase late_;
  std::vector<Rows> emitted_;
  std::vector<Rows> populations_;  // spikes that are operands; `reals` begins with the step before the slice
  std::vector<Rows> carried_;      // from the early phase to the late one
  std::vector<Transfer> feeds_;
  std::vector<Transfer> probes_;
  std::vector<Words> converted_;  // rows that were not given as floats
};

}  // namespace ranvier::operators

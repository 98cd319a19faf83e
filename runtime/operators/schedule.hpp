// Runs operators round a slice of the cores' steps. Those that feed the cores run before it, and the rest
// after it. If the cores feed the former too, all run before, and a slice is one step.
#pragma once

#include <ranvier/abi/driver.h>

#include <ranvier/session.hpp>

#include "operators/program.hpp"

namespace ranvier::operators {

struct SliceOfCall {
  const Inputs& inputs;
  std::uint64_t start;  // the steps that were done when the call began, from which rows count
  std::uint64_t done;
  std::uint64_t steps;
  std::span<const ranvier_tap> taps;  // on operators' fields
};

class Schedule {
 public:
  Schedule(const Image& image, Plugins plugins, const std::filesystem::path& home);

  [[nodiscard]] bool is_lockstep() const { return is_lockstep_; }
  // The host memory that a slice takes.
  [[nodiscard]] double bytes_per_step() const;
  // Those whose latest spikes are operands. Slices keep them up to date, and nothing else does.
  [[nodiscard]] std::vector<Source> populations() const;

  // Adds the emitters' rows and the populations' taps to what the device is asked.
  void before_cores(const SliceOfCall& slice, std::vector<ranvier_feed>& feeds,
                    std::vector<ranvier_tap>& taps);
  void after_cores(const SliceOfCall& slice);

  Program program;

 private:
  struct Phase {
    std::vector<const Source*> inputs;
    std::vector<const Program::Node*> nodes;
    std::vector<bool> has_field;
  };
  // An array, as it was in each step of the slice.
  template <class T>
  struct Rows {
    Cells* cells;
    const core::Group* group = nullptr;
    std::vector<T> rows = {};
  };

  void run_step(const Phase& phase, const SliceOfCall& slice, std::uint64_t index);

  const core::ImageView& image_;
  const OperatorGraph& graph_;
  bool is_lockstep_ = false;
  Phase early_;
  Phase late_;
  std::vector<Rows<std::int32_t>> emitted_;
  std::vector<Rows<std::int32_t>> heard_;
  std::vector<Rows<float>> carried_;  // from the early phase to the late one
};

}  // namespace ranvier::operators

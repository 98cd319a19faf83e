// The reference engine: a plain walk through an image, core by core, on its packed SynMem words. It uses no
// heap, exceptions or operating system, so that it also builds for a microcontroller.
#pragma once

#include <span>

#include "core/requests.hpp"
#include "core/segment_view.hpp"
#include "reference/interpreter.hpp"

namespace ranvier::reference {

class Machine {
 public:
  // The 32-bit words of working memory that a verified image needs beside its SynMem.
  static uint64_t memory_words(const core::ImageView& image);

  // Starts the image before step 1. `synmem` has room for a copy of the image's. If the image holds only
  // parts of its populations, `first_neurons` has the logical index at which each group starts.
  Machine(const core::ImageView& image, std::span<int32_t> memory, std::span<uint64_t> synmem,
          std::span<const uint32_t> first_neurons = {});

  // Runs one step. Each input emits what its spikes variable holds.
  void step();
  // Runs a checked slice, with its feeds and taps, up to the end of a step that overflows.
  void run(const core::Slice& slice);

  // The stages of `run`, for a caller that orders them itself. Inputs are presented before `seek` moves on to
  // their step, and the rest work on the step that it has moved to.
  void present_inputs(const core::Slice& slice);
  void run_phase(uint32_t group, uint32_t phase);
  void combine(const core::Collective& collective);
  void run_pass(const core::Connection& connection, const core::Pass& pass);
  void deliver(const core::Connection& connection);
  void record(const core::Slice& slice, const ranvier_tap& tap) const;

  // The first since this was last called.
  [[nodiscard]] ranvier_overflow take_overflow() { return std::exchange(interpreter_.overflow, {}); }

  void observe(Observer observer) { interpreter_.observer = observer; }
  void seek(uint64_t steps_done) { step_ = steps_done; }
  [[nodiscard]] uint64_t steps_done() const { return step_; }
  [[nodiscard]] std::span<int32_t> values(uint32_t variable) const;
  [[nodiscard]] std::span<uint64_t> words(const core::Connection& connection) const;

 private:
  [[nodiscard]] uint32_t first_neuron(uint32_t group) const {
    return first_neurons_.empty() ? 0 : first_neurons_[group];
  }
  [[nodiscard]] Invocation invocation(const core::Connection& connection, core::Range code,
                                      uint32_t hook) const;
  void run_passes(bool early);
  void run_lane_pass(const core::Connection& connection, const core::Pass& pass, const Invocation& call);
  void run_synapse_pass(const core::Connection& connection, const core::Pass& pass, const Invocation& call);
  void deliver(const core::Connection& connection, const core::SegmentView& segment);
  void finish(const core::Connection& connection, core::Range neurons);
  [[nodiscard]] int32_t* due_after(const core::Connection& connection, uint32_t delay) const;
  // How many words past a sum in a connection's DA its carries lie; 0 if it has none.
  [[nodiscard]] uint32_t carry_distance(const core::Connection& connection) const;

  template <class Consume>
  void run_lanes(const Invocation& call, core::Range lanes, Consume consume);

  const core::ImageView& image_;
  std::span<const uint32_t> first_neurons_;
  int32_t* state_;
  int32_t* sums_;  // [delay][neuron of the core], on their way to a finish hook
  uint64_t* synmem_;
  Interpreter interpreter_;
  Block block_;
  uint64_t step_ = 0;
};

}  // namespace ranvier::reference

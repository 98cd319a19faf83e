// A stage of the step IR: one piece of work over a domain, with the buffers that it touches.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "ir/buffer.hpp"

namespace ranvier::kernels {

enum class StageKind : std::uint8_t { update, reduce, deliver, learn, exchange, record, barrier };

enum class Action : std::uint8_t {
  feed_input,
  run_phase,
  load_registers,
  store_registers,
  compute_invariants,
  publish_keys,
  combine,
  deliver_spikes,
  finish_sums,
  pass_over_neurons,
  pass_over_synapses,
  clear_spike_copy,
  copy_spikes,
  publish_source_state,
  send_spikes,
  // These three make lists of spikes for the stages of their body.
  receive_spikes,
  list_local_spikes,
  list_ghost_spikes,
  record,
  sync_worker,
  sync_grid,
  sync_grid_if_hazard,
  arrive_grid,  // with await_grid, a grid barrier in two halves
  await_grid,
  format_specific,
};

enum class Mode : std::uint8_t { read, write, add };  // adds are atomic, so they commute

// Which lanes of a buffer a thread touches. Any part of a plain array counts as `tile`.
enum class Reach : std::uint8_t { own_lanes, tile, all_lanes };

struct Access {
  std::uint32_t buffer;
  Mode mode;
  Reach reach;

  friend auto operator<=>(const Access&, const Access&) = default;
};

// A stage may be put off until the next step, unless the host observes its own: see
// passes/defer_learning.cpp.
enum class Timing : std::uint8_t { always, if_observed, deferred };

// A stage runs in the steps that are multiples of the period, while the gate variable is not 0.
struct Condition {
  std::uint32_t period = 1;
  std::uint32_t gate = none;
  Timing timing = Timing::always;

  bool operator==(const Condition&) const = default;
};

struct Call {
  std::uint32_t function = none;
  std::uint32_t use = 0;  // which of the function's rows of arguments
};

struct Stage {
  StageKind kind;
  Action action;
  std::string_view part = {};  // a format's name for a stage of its own

  std::uint32_t group =
      none;  // the domain: each worker's tile of this group. With none, every worker runs it
  std::uint32_t connection = none;
  std::uint32_t source = none;  // the group whose spikes it handles
  std::uint32_t index = none;   // of its phase or pass in the image
  core::Range code = {};
  Condition condition = {};
  std::vector<Access> accesses = {};
  std::vector<Stage> body = {};
  std::uint32_t product = none;                  // of an update: the connection whose sums it computes itself
  std::vector<std::uint32_t> publications = {};  // and those whose sources it publishes

  bool takes_spikes = false;       // it belongs in the body of a stage that lists spikes
  bool ends_with_barrier = false;  // among the worker's threads
  bool awaits_meeting = false;     // it runs only in the steps in which workers exchange spikes
  // Once the exchange that this stage starts is over, every worker has finished its earlier reads.
  bool releases_reads = false;

  std::uint32_t block_class = none;  // of sync_worker: which workers take it
  unsigned hazard_reads = 0;         // bits of Program::hazard_bits
  unsigned hazard_writes = 0;

  std::map<std::uint32_t, int> draw_registers = {};  // by instruction: the first of four, for a Philox block
  std::map<std::uint32_t, std::uint32_t> draw_buffers = {};  // the same, on a target without such registers
  std::map<std::uint32_t, int> invariant_registers = {};     // by instruction: where a launch keeps its value
  Call call = {};
  Call unchecked_call = {};  // without the checks of overflow, for the steps that need none
  Call region_call = {};     // finds whether the next steps need them
  Call plain_call = {};      // of a pass: it adds to a watched DA without looking
  std::uint32_t timer = none;

  // Whether each thread keeps to its own lanes, and waits for no other.
  [[nodiscard]] bool is_lanewise() const {
    return (action == Action::run_phase && product == none) || action == Action::feed_input ||
           action == Action::pass_over_neurons || action == Action::finish_sums ||
           action == Action::publish_source_state;
  }
  [[nodiscard]] bool is_conditional() const { return condition != Condition{}; }
};

// Calls visit on each stage, and then on those of its body.
template <class Stages, class Visit>
void for_each_stage(Stages& stages, Visit&& visit) {
  for (auto& stage : stages) {
    visit(stage);
    for_each_stage(stage.body, visit);
  }
}

}  // namespace ranvier::kernels

#include "reference/machine.hpp"

#include <algorithm>

#include "core/slice_rows.hpp"
#include "reference/collectives.hpp"
#include "reference/pass_synapses.hpp"

namespace ranvier::reference {
namespace {

using core::Connection;
using core::none;
using core::slice;

// Adds to a sum of a DA, whose carries lie a distance further on unless that is 0.
void accumulate(int32_t* sum, uint32_t carry_distance, core::I64 term) {
  if (carry_distance != 0) sum[carry_distance] = core::add(sum[carry_distance], core::carry_of(*sum, term));
  *sum = core::add(*sum, static_cast<int32_t>(term));
}

}  // namespace

uint64_t Machine::memory_words(const core::ImageView& image) {
  return image.state_words() + core::finish_words(image) +
         uint64_t{core::longest_program(image)} * lane_count;
}

Machine::Machine(const core::ImageView& image, std::span<int32_t> memory, std::span<uint64_t> synmem,
                 std::span<const uint32_t> first_neurons)
    : image_(image),
      first_neurons_(first_neurons),
      state_(memory.data()),
      sums_(state_ + image.state_words()),
      synmem_(synmem.data()),
      interpreter_(image, state_, synmem_, sums_ + core::finish_words(image)) {
  std::ranges::fill(memory, 0);
  std::ranges::copy(image.synmem, synmem_);
  for (const core::Variable& variable : image.variables) image.initialise(variable, state_ + variable.offset);
}

std::span<int32_t> Machine::values(uint32_t variable) const {
  const core::Variable& record = image_.variables[variable];
  return {state_ + record.offset, static_cast<std::size_t>(record.words())};
}

std::span<uint64_t> Machine::words(const Connection& connection) const {
  return {synmem_ + connection.first_word, static_cast<std::size_t>(connection.words)};
}

void Machine::step() {
  ++step_;
  for (uint32_t group = 0; group < image_.groups.size(); ++group) {
    const auto phases = slice(image_.phases, image_.groups[group].phases);
    for (uint32_t i = 0; i < phases.size(); ++i) {
      run_phase(group, i);
      for (const core::Collective& collective : slice(image_.collectives, phases[i].collectives))
        combine(collective);
    }
  }
  run_passes(true);
  for (const Connection& connection : image_.connections) deliver(connection);
  run_passes(false);
}

void Machine::deliver(const Connection& connection) {
  for (const core::Segment& segment : slice(image_.segments, connection.segments)) {
    const core::SegmentView view(image_, connection, segment);
    deliver(connection, view);
    if (connection.finish.count != 0) finish(connection, view.neurons());
  }
}

Invocation Machine::invocation(const Connection& connection, core::Range code, uint32_t hook) const {
  return {code, hook, connection.stream, step_, &connection, 0, first_neuron(connection.target)};
}

void Machine::run(const core::Slice& slice) {
  for (uint32_t i = 0; i < slice.steps && interpreter_.overflow.step == 0; ++i) {
    present_inputs(slice);
    step();
    for (const ranvier_tap& tap : slice.taps) record(slice, tap);
  }
}

void Machine::present_inputs(const core::Slice& slice) {
  for (const core::Group& group : image_.groups) {
    if (group.is_input()) std::ranges::fill(values(group.spikes()), 0);
  }
  for (const ranvier_feed& feed : slice.feeds) {
    const core::Group& group = image_.groups[feed.group];
    if (const int32_t* row = core::fed_row(group, slice, feed, step_ + 1))
      std::copy_n(row, group.size, values(group.spikes()).data());
  }
}

void Machine::record(const core::Slice& slice, const ranvier_tap& tap) const {
  const core::Variable& variable = image_.variables[tap.variable];
  if (int32_t* row = core::tapped_row(variable, slice, tap, step_))
    core::fill_row(variable, tap, values(tap.variable).data(), row);
}

template <class Consume>
void Machine::run_lanes(const Invocation& call, core::Range lanes, Consume consume) {
  block_ = {};
  Lanes<int32_t>& index = call.hook == RANVIER_SOURCE_PASS ? block_.source : block_.target;
  for (uint32_t first = lanes.first; first < lanes.end(); first += lane_count) {
    block_.count = std::min(lane_count, lanes.end() - first);
    for (uint32_t i = 0; i < block_.count; ++i) index[i] = static_cast<int32_t>(first + i);
    interpreter_.run(call, block_);
    for (uint32_t i = 0; i < block_.count; ++i) consume(first + i, block_.result[i]);
  }
}

void Machine::run_phase(uint32_t group, uint32_t phase) {
  const core::Group& record = image_.groups[group];
  const std::span<int32_t> spikes = values(record.spikes());
  const bool last = phase + 1 == record.phases.count;
  const Invocation call{image_.phases[record.phases.first + phase].code,
                        RANVIER_UPDATE,
                        record.stream,
                        step_,
                        nullptr,
                        0,
                        first_neuron(group)};
  for (const core::Core& core : slice(image_.cores, record.cores)) {
    run_lanes(call, core.neurons, [&](uint32_t neuron, int32_t payload) {
      if (last) spikes[neuron] = record.graded != 0 ? payload : static_cast<int32_t>(payload != 0);
    });
  }
}

void Machine::combine(const core::Collective& collective) { reference::combine(image_, collective, state_); }

void Machine::run_passes(bool early) {
  for (const Connection& connection : image_.connections) {
    for (const core::Pass& pass : slice(image_.passes, connection.passes)) {
      if ((pass.early != 0) == early) run_pass(connection, pass);
    }
  }
}

void Machine::run_pass(const Connection& connection, const core::Pass& pass) {
  if (step_ % pass.period != 0 || (pass.gate != none && values(pass.gate)[0] == 0)) return;
  for (Invocation call = invocation(connection, pass.code, pass.hook); std::cmp_less(call.iter, pass.repeat);
       ++call.iter) {
    if (pass.hook == RANVIER_SYNAPSE_PASS || pass.hook == RANVIER_KERNEL_PASS) {
      run_synapse_pass(connection, pass, call);
    } else {
      run_lane_pass(connection, pass, call);
    }
  }
}

void Machine::run_lane_pass(const Connection& connection, const core::Pass& pass, const Invocation& call) {
  if (pass.hook == RANVIER_SOURCE_PASS) {
    run_lanes(call, {0, image_.groups[connection.source].size}, [](uint32_t, int32_t) {});
    return;
  }
  int32_t* due = due_after(connection, 0);
  const uint32_t carries = carry_distance(connection);
  run_lanes(call, {0, image_.groups[connection.target].size},
            [&](uint32_t target, int32_t emitted) { accumulate(due + target, carries, emitted); });
}

int32_t* Machine::due_after(const Connection& connection, uint32_t delay) const {
  const core::Variable& ring = image_.variables[connection.accumulator];
  return state_ + ring.offset + (step_ + 1 + delay) % ring.width * ring.lanes;
}

uint32_t Machine::carry_distance(const Connection& connection) const {
  const uint32_t carries = image_.carries_of(connection.accumulator);
  return carries == none ? 0
                         : image_.variables[carries].offset - image_.variables[connection.accumulator].offset;
}

void Machine::deliver(const Connection& connection, const core::SegmentView& segment) {
  const core::Range neurons = segment.neurons();
  const uint32_t shortest = image_.delays(connection).min;
  const core::Field delays = image_.delay_field(connection);
  const uint64_t* synmem = words(connection).data();
  const std::span<const int32_t> spikes = values(image_.groups[connection.source].spikes());
  const uint32_t carries = carry_distance(connection);

  const auto flush = [&] {
    interpreter_.run(invocation(connection, connection.weight, RANVIER_WEIGHT), block_);
    for (uint32_t i = 0; i < block_.count; ++i) {
      const auto delay = static_cast<uint32_t>(core::read_field(delays, synmem, block_.slot[i]));
      const auto target = static_cast<uint32_t>(block_.target[i]);
      const core::I64 term =
          core::I64{block_.result[i]} * (connection.graded != 0 ? spikes[block_.source[i]] : 1);
      if (connection.finish.count == 0) {
        accumulate(due_after(connection, delay) + target, carries, term);
        continue;
      }
      int32_t& sum = sums_[std::size_t{delay - shortest} * neurons.count + target - neurons.first];
      if (const int carry = carries != 0 ? core::carry_of(sum, term) : 0; carry != 0) {
        int32_t& total = due_after(connection, delay)[carries + target];
        total = core::add(total, core::mul(carry, connection.finish_carry_factor()));
      }
      sum = core::add(sum, static_cast<int32_t>(term));
    }
    block_.count = 0;
  };
  block_.count = 0;
  const auto reach = [&](uint32_t source, uint32_t target, core::Slot slot) {
    const uint32_t lane = block_.count++;
    block_.source[lane] = static_cast<int32_t>(source);
    block_.target[lane] = static_cast<int32_t>(target);
    block_.slot[lane] = slot;
    if (block_.count == lane_count) flush();
  };
  for (uint32_t row = 0; connection.has_slots() && row < segment.row_count(); ++row) {
    segment.for_each_stored(segment.row(row), [&](uint32_t target, core::Slot slot) {
      if (const uint32_t source = source_in(image_, connection, synmem, slot);
          source != none && spikes[source] != 0)
        reach(source, target, slot);
    });
  }
  for (uint32_t source = 0; !connection.has_slots() && source < spikes.size(); ++source) {
    if (spikes[source] == 0) continue;
    segment.for_each_from(
        source, [&](uint32_t target, core::Slot slot) { reach(source, target, slot); },
        first_neuron(connection.target));
  }
  if (block_.count != 0) flush();
}

void Machine::finish(const Connection& connection, core::Range neurons) {
  const core::DelayRange delays = image_.delays(connection);
  const uint32_t carries = carry_distance(connection);
  int32_t* sum = sums_;
  for (uint32_t delay = delays.min; delay <= delays.max; ++delay) {
    int32_t* due = due_after(connection, delay);
    for (uint32_t first = neurons.first; first < neurons.end(); first += lane_count) {
      block_.count = std::min(lane_count, neurons.end() - first);
      for (uint32_t i = 0; i < block_.count; ++i, ++sum) {
        block_.target[i] = static_cast<int32_t>(first + i);
        block_.sum[i] = *sum;
        *sum = 0;
      }
      interpreter_.run(invocation(connection, connection.finish, RANVIER_FINISH), block_);
      for (uint32_t i = 0; i < block_.count; ++i) {
        if (block_.sum[i] != 0) accumulate(due + first + i, carries, block_.result[i]);
      }
    }
  }
}

}  // namespace ranvier::reference

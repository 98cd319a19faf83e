#include "targets/interpreter/interpreter_engine.hpp"

#include <algorithm>

#include "passes/compilation.hpp"
#include "support/float_mode.hpp"

namespace ranvier::kernels {
namespace {

std::vector<std::uint32_t> firsts_of(Shard shard) {
  std::vector<std::uint32_t> all;
  for (const ranvier_local_range& range : shard.ranges) all.push_back(range.first);
  return all;
}

}  // namespace

InterpreterEngine::InterpreterEngine(const Load& load)
    : image_(load.image),
      firsts_(firsts_of(load.shard)),
      memory_(reference::Machine::memory_words(image_)),
      synmem_(image_.synmem.size()),
      machine_(image_, memory_, synmem_, firsts_),
      entries_(load.shard.is_whole() ? std::vector<EntryPoint>()
                                     : interpreter_program(image_, load.shard).entries) {}

core::Outcome InterpreterEngine::run(const Slice& slice, const ranvier_stage_range* stages) {
  const Stopwatch watch(stages != nullptr ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
  const DefaultFloatMode mode(has_floats_);
  stages != nullptr ? run_stages(slice, *stages) : machine_.run(slice);
  return {watch.seconds(), static_cast<std::uint32_t>(machine_.steps_done() - slice.steps_done),
          machine_.take_overflow()};
}

void InterpreterEngine::read_variable(std::uint32_t variable, std::int32_t* values) {
  std::ranges::copy(machine_.values(variable), values);
}

void InterpreterEngine::write_variable(std::uint32_t variable, const std::int32_t* values) {
  const std::span<std::int32_t> own = machine_.values(variable);
  std::copy_n(values, own.size(), own.data());
}

void InterpreterEngine::read_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                                    std::uint64_t* words) {
  const std::uint64_t* own = machine_.words(image_.connections[connection]).data();
  for (const auto [first, count] : ranges) words = std::copy_n(own + first, count, words);
}

void InterpreterEngine::write_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                                     const std::uint64_t* words) {
  std::uint64_t* own = machine_.words(image_.connections[connection]).data();
  for (const auto [first, count] : ranges)
    std::copy_n(std::exchange(words, words + count), count, own + first);
}

void InterpreterEngine::run_stage(const Stage& stage) {
  if (stage.action == Action::run_phase) {
    machine_.run_phase(stage.group, stage.index - image_.groups[stage.group].phases.first);
  } else if (stage.action == Action::combine) {
    for (const core::Collective& collective :
         core::slice(image_.collectives, image_.phases[stage.index].collectives))
      machine_.combine(collective);
  } else if (stage.action == Action::deliver_spikes) {
    machine_.deliver(image_.connections[stage.connection]);  // with its finish hook
  } else if (stage.kind == StageKind::learn) {
    machine_.run_pass(image_.connections[stage.connection], image_.passes[stage.index]);
  }
}

void InterpreterEngine::run_stages(const Slice& slice, const ranvier_stage_range& range) {
  const auto entry = std::ranges::find(entries_, range.entry, &EntryPoint::number);
  const std::span spikes(range.spikes, range.spike_count);
  const auto cell = [&](const ranvier_spike& spike) -> std::int32_t& {
    return machine_.values(image_.groups[spike.group].spikes())[spike.neuron];
  };
  for (std::uint64_t done = slice.steps_done;
       entry != entries_.end() && done < slice.steps_done + slice.steps; ++done) {
    machine_.seek(done);
    if (range.entry == RANVIER_MAIN_ENTRY) machine_.present_inputs(slice);
    machine_.seek(done + 1);
    for (const ranvier_spike& spike : spikes) cell(spike) = spike.payload;
    for (const Stage& stage : entry->stages) run_stage(stage);
    for (const ranvier_spike& spike : spikes) cell(spike) = 0;
    for (const ranvier_tap& tap : slice.taps) machine_.record(slice, tap);
  }
}

}  // namespace ranvier::kernels

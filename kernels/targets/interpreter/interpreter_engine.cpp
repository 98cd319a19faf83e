#include "targets/interpreter/interpreter_engine.hpp"

#include <algorithm>
#include <vector>

#include "passes/compilation.hpp"
#include "reference/machine.hpp"
#include "support/float_mode.hpp"

namespace ranvier::kernels {
namespace {

class InterpreterEngine final : public Engine {
 public:
  InterpreterEngine(const core::ImageView& image, Shard shard)
      : image_(image),
        entries_(shard.is_whole() ? std::vector<EntryPoint>() : interpreter_program(image, shard).entries),
        firsts_(firsts(shard)),
        memory_(reference::Machine::memory_words(image)),
        synmem_(image.synmem.size()),
        machine_(image, memory_, synmem_, firsts_) {}

  core::Outcome run(const Slice& slice, const ranvier_stage_range* stages) override {
    const Stopwatch watch(stages != nullptr ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
    const DefaultFloatMode mode(has_floats_);
    stages != nullptr ? run_stages(slice, *stages) : machine_.run(slice);
    return {watch.seconds(), static_cast<std::uint32_t>(machine_.steps_done() - slice.steps_done),
            machine_.take_overflow()};
  }

  void seek(std::uint64_t steps_done) override { machine_.seek(steps_done); }

  void read_variable(std::uint32_t variable, std::int32_t* values) override {
    std::ranges::copy(machine_.values(variable), values);
  }

  void write_variable(std::uint32_t variable, const std::int32_t* values) override {
    const std::span<std::int32_t> own = machine_.values(variable);
    std::copy_n(values, own.size(), own.data());
  }

  void read_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                   std::uint64_t* words) override {
    const std::uint64_t* own = machine_.words(image_.connections[connection]).data();
    for (const auto [first, count] : ranges) words = std::copy_n(own + first, count, words);
  }

  void write_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                    const std::uint64_t* words) override {
    std::uint64_t* own = machine_.words(image_.connections[connection]).data();
    for (const auto [first, count] : ranges)
      std::copy_n(std::exchange(words, words + count), count, own + first);
  }

 private:
  static std::vector<std::uint32_t> firsts(Shard shard) {
    std::vector<std::uint32_t> all;
    for (const ranvier_local_range& range : shard.ranges) all.push_back(range.first);
    return all;
  }

  void run_stage(const Stage& stage) {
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

  void run_stages(const Slice& slice, const ranvier_stage_range& range) {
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

  const core::ImageView& image_;
  std::vector<EntryPoint> entries_;  // of a shard. A whole image runs in the machine's own order
  std::vector<std::uint32_t> firsts_;
  std::vector<std::int32_t> memory_;
  std::vector<std::uint64_t> synmem_;
  reference::Machine machine_;
  bool has_floats_ = image_.has_floats();
};

}  // namespace

std::unique_ptr<Engine> make_interpreter_engine(const Load& load) {
  return std::make_unique<InterpreterEngine>(load.image, load.shard);
}

}  // namespace ranvier::kernels

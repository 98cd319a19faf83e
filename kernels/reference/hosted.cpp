#include "reference/hosted.hpp"

#include <algorithm>
#include <vector>

#include "reference/machine.hpp"

namespace ranvier::kernels {
namespace {

class ReferenceEngine final : public Engine {
 public:
  ReferenceEngine(const core::ImageView& image, Shard shard)
      : image_(image),
        shard_(shard),
        firsts_(firsts(shard)),
        memory_(reference::Machine::memory_words(image)),
        synmem_(image.synmem.size()),
        machine_(image, memory_, synmem_, firsts_) {}

  core::Outcome run(const Slice& slice, const ranvier_stage_range* stages) override {
    const Stopwatch watch(stages != nullptr ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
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

  void run_passes(bool early) {
    for (const core::Connection& connection : image_.connections) {
      for (const core::Pass& pass : core::slice(image_.passes, connection.passes)) {
        if ((pass.early != 0) == early) machine_.run_pass(connection, pass);
      }
    }
  }

  void deliver(bool from_delayed_ghosts) {
    for (const core::Connection& connection : image_.connections) {
      if (connection.source != core::none &&
          shard_.is(connection.source, RANVIER_DELAYED_GHOST) == from_delayed_ghosts)
        machine_.deliver(connection);
    }
  }

  void run_stages(const Slice& slice, const ranvier_stage_range& stages) {
    const std::uint32_t update = shard_.has(RANVIER_GHOST) ? RANVIER_UPDATE_ENTRY : RANVIER_MAIN_ENTRY;
    const std::span spikes(stages.spikes, stages.spike_count);
    for (std::uint32_t i = 0; i < slice.steps; ++i) {
      machine_.seek(slice.steps_done + i);
      if (stages.entry == RANVIER_MAIN_ENTRY) machine_.present_inputs(slice);
      machine_.seek(slice.steps_done + i + 1);
      for (std::uint32_t group = 0; group < image_.groups.size(); ++group) {
        const auto phases = core::slice(image_.phases, image_.groups[group].phases);
        for (std::uint32_t p = 0; p < phases.size(); ++p) {
          const bool is_apart = shard_.is(group, RANVIER_SPLIT_RANGE) && p + 1 < phases.size();
          if (stages.entry != (is_apart ? RANVIER_PHASE_ENTRY + p : update)) continue;
          machine_.run_phase(group, p);
          for (const core::Collective& collective : core::slice(image_.collectives, phases[p].collectives)) {
            if (!is_apart) machine_.combine(collective);
          }
        }
      }
      if (stages.entry == RANVIER_MAIN_ENTRY) {
        run_passes(true);
        deliver(false);
        run_passes(false);
      }
      for (const ranvier_spike& s : spikes)
        machine_.values(image_.groups[s.group].spikes())[s.neuron] = s.payload;
      if (stages.entry == RANVIER_GHOST_ENTRY) deliver(true);
      for (const ranvier_spike& s : spikes) machine_.values(image_.groups[s.group].spikes())[s.neuron] = 0;
      for (const ranvier_tap& tap : slice.taps) machine_.record(slice, tap);
    }
  }

  const core::ImageView& image_;
  Shard shard_;
  std::vector<std::uint32_t> firsts_;
  std::vector<std::int32_t> memory_;
  std::vector<std::uint64_t> synmem_;
  reference::Machine machine_;
};

}  // namespace

std::unique_ptr<Engine> make_reference_engine(const core::ImageView& image, Shard shard) {
  return std::make_unique<ReferenceEngine>(image, shard);
}

}  // namespace ranvier::kernels

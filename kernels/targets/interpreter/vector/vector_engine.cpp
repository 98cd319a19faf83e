#include "targets/interpreter/vector/vector_engine.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <numeric>
#include <optional>

#include "passes/passes.hpp"
#include "support/float_mode.hpp"
#include "targets/interpreter/interpreter_engine.hpp"
#include "targets/interpreter/vector/unpacked_kernel.hpp"
#include "targets/interpreter/vector/unpacked_rows.hpp"
#include "targets/interpreter/vector/widest.hpp"

namespace ranvier::kernels {
namespace {

using core::none;
using std::uint32_t;

// Appends the numbers of the lanes that are not 0.
void list_set_lanes(const int* values, uint32_t first, uint32_t count, std::vector<uint32_t>& list) {
  with_widest_vectors([&] {
    constexpr uint32_t span = 32;
    uint32_t done = 0;
    for (; done + span <= count; done += span) {
      uint32_t bits = 0;
      RANVIER_INDEPENDENT_LANES
      for (uint32_t i = 0; i < span; ++i) bits |= static_cast<uint32_t>((values + done)[i] != 0) << i;
      for (; bits != 0; bits &= bits - 1) list.push_back(first + done + std::countr_zero(bits));
    }
    for (; done < count; ++done) {
      if (values[done] != 0) list.push_back(first + done);
    }
  });
}

// It keeps the reference machine's state, and leaves it collectives, slots and kernels that learn.
class VectorEngine final : public InterpreterEngine {
 public:
  explicit VectorEngine(const Load& load)
      : InterpreterEngine(load), spikes_(image_.groups.size()), connections_(image_.connections.size()) {
    const DefaultFloatMode mode(has_floats_);
    for (const core::Group& group : image_.groups) {
      regions_.push_back(passes::safe_region_of(image_, group));
      for (const core::Phase& phase : core::slice(image_.phases, group.phases))
        phases_.try_emplace(&phase, context_, phase.code, RANVIER_UPDATE, group.stream, group.size);
    }
    for (std::size_t i = 0; i < connections_.size(); ++i) prepare(image_.connections[i], connections_[i]);
  }

  core::Outcome run(const Slice& slice, const ranvier_stage_range* /*stages*/) override {
    const Stopwatch watch(CLOCK_THREAD_CPUTIME_ID);
    const DefaultFloatMode mode(has_floats_);
    safe_until_.assign(image_.groups.size(), 0);  // the host may have changed anything
    uint32_t done = 0;
    for (; done < slice.steps && context_.overflow.step == 0; ++done) {
      machine_.present_inputs(slice);
      machine_.seek(context_.step = machine_.steps_done() + 1);
      for (uint32_t group = 0; group < image_.groups.size(); ++group) update(group);
      run_passes(true);
      for (std::size_t i = 0; i < connections_.size(); ++i) deliver(image_.connections[i], connections_[i]);
      run_passes(false);
      for (const ranvier_tap& tap : slice.taps) record(slice, tap);
      context_.overflow = core::first_of(context_.overflow, machine_.take_overflow());
    }
    return {watch.seconds(), done, std::exchange(context_.overflow, {})};
  }

  void read_synmem(uint32_t connection, std::span<const WordRange> ranges, std::uint64_t* words) override {
    for (const WordRange range : ranges) {
      if (connections_[connection].rows) connections_[connection].rows->pack(range);
    }
    InterpreterEngine::read_synmem(connection, ranges, words);
  }

  void write_synmem(uint32_t connection, std::span<const WordRange> ranges,
                    const std::uint64_t* words) override {
    const DefaultFloatMode mode(has_floats_);
    Prepared& own = connections_[connection];
    // A range may hold only some words of a wide synapse.
    for (const WordRange range : own.rows ? ranges : ranges.first(0)) own.rows->pack(range);
    InterpreterEngine::write_synmem(connection, ranges, words);
    for (const WordRange range : own.rows ? ranges : ranges.first(0)) own.rows->unpack(range);
    if (own.kernel) own.kernel->unpack();
  }

 private:
  struct Prepared {
    std::optional<UnpackedRows> rows;
    std::optional<UnpackedKernel> kernel;
    std::vector<LaneProgram> passes;
    std::optional<LaneProgram> finish;
    std::vector<int> sums, carries;  // [delay][target], on their way to the finish hook
  };

  void prepare(const core::Connection& connection, Prepared& own) {
    std::uint64_t* const words = machine_.words(connection).data();
    if (connection.addressing == RANVIER_DENSE_ROWS || connection.addressing == RANVIER_INDEXED_ROWS)
      own.rows.emplace(context_, connection, words);
    if (UnpackedKernel::suits(image_, connection)) own.kernel.emplace(context_, connection, words);
    for (const core::Pass& pass : core::slice(image_.passes, connection.passes)) {
      own.passes.emplace_back(context_, pass.code, pass.hook, connection.stream, lanes_of(connection, pass),
                              own.rows ? &own.rows->fields : nullptr);
    }
    if (!own.rows || connection.finish.count == 0) return;
    own.finish.emplace(context_, connection.finish, RANVIER_FINISH, connection.stream);
    own.sums.resize(std::size_t{image_.delays(connection).count()} * image_.groups[connection.target].size +
                    vector_lanes);
    if (image_.carries_of(connection.accumulator) != none) own.carries.resize(own.sums.size());
  }

  // 0 unless the pass is over sources or targets.
  [[nodiscard]] uint32_t lanes_of(const core::Connection& connection, const core::Pass& pass) const {
    if (pass.hook >= RANVIER_SYNAPSE_PASS) return 0;
    return image_.groups[pass.hook == RANVIER_SOURCE_PASS ? connection.source : connection.target].size;
  }

  // Calls consume(first, count, what they emit) for each block of so many sources or targets.
  template <class Consume>
  static void run_lanes(LaneProgram& program, LaneAxis LaneBlock::* side, uint32_t lanes, const int* sums,
                        Consume consume) {
    for (uint32_t first = 0, count = 0; first < lanes; first += count) {
      count = std::min<uint32_t>(lanes - first, program.block_lanes());
      LaneBlock block{.count = static_cast<int>(count), .sums = sums != nullptr ? sums + first : nullptr};
      block.*side = {first, 1};
      if (const int* emitted = program.run(block)) consume(first, count, emitted);
    }
  }

  // See passes/pace_checks.cpp.
  bool needs_checks(uint32_t group) {
    const std::optional<SafeRegion>& region = regions_[group];
    if (!region || context_.step <= safe_until_[group]) return !region;
    const uint32_t first = image_.phases[image_.groups[group].phases.first].code.first;
    uint32_t bits = 0;
    with_widest_vectors([&, half = 1U << (region->bits - 1)] {
      for (const uint32_t load : region->loads) {
        uint32_t own = 0;
        for (const int value : machine_.values(image_.code[first + load].imm)) own |= value + half;
        bits |= own;
      }
    });
    if (bits >> region->bits != 0) return true;
    safe_until_[group] = context_.step + region->steps - 1;
    return false;
  }

  void update(uint32_t index) {
    const core::Group& group = image_.groups[index];
    int* const payloads = machine_.values(group.spikes()).data();
    std::vector<uint32_t>& spikes = spikes_[index];
    spikes.clear();
    if (group.is_input()) list_set_lanes(payloads, 0, group.size, spikes);
    const auto phases = core::slice(image_.phases, group.phases);
    for (const core::Phase& phase : phases) {
      LaneProgram& program = phases_.at(&phase);
      program.begin(0, needs_checks(index));
      run_lanes(program, &LaneBlock::target, group.size, nullptr,
                [&](uint32_t first, uint32_t count, const int* emitted) {
                  if (&phase != &phases.back()) return;
                  const std::size_t before = spikes.size();
                  list_set_lanes(emitted, first, count, spikes);
                  if (group.graded != 0) {
                    std::memmove(payloads + first, emitted, sizeof(int) * count);
                    return;
                  }
                  std::fill_n(payloads + first, count, 0);
                  for (const uint32_t neuron : std::span(spikes).subspan(before)) payloads[neuron] = 1;
                });
      for (const core::Collective& collective : core::slice(image_.collectives, phase.collectives))
        machine_.combine(collective);
    }
  }

  // The DA's ring, from the slot of a delay on.
  [[nodiscard]] UnpackedRows::Sums ring_of(const core::Connection& connection, uint32_t delay) const {
    const core::Variable& ring = image_.variables[connection.accumulator];
    const uint32_t carries = image_.carries_of(connection.accumulator);
    return {
        context_.state + ring.offset,
        ring.width == 1 ? 0 : static_cast<uint32_t>((context_.step + 1 + delay) % ring.width) * ring.lanes,
        static_cast<uint32_t>(ring.words()), carries != none ? machine_.values(carries).data() : nullptr};
  }

  void deliver(const core::Connection& connection, Prepared& own) {
    if (connection.addressing == RANVIER_NO_SYNAPSES || spikes_[connection.source].empty()) return;
    if (!own.rows && !own.kernel) return machine_.deliver(connection);
    const std::span<const uint32_t> spikes = spikes_[connection.source];
    const int* payloads =
        connection.graded != 0 ? machine_.values(image_.groups[connection.source].spikes()).data() : nullptr;
    const UnpackedRows::Sums ring = ring_of(connection, image_.delays(connection).min);
    if (own.kernel) return own.kernel->deliver(spikes, payloads, ring.sums + ring.first);
    if (!own.finish) return own.rows->deliver(spikes, payloads, ring);
    own.rows->deliver(spikes, payloads,
                      {own.sums.data(), 0, static_cast<uint32_t>(own.sums.size()),
                       own.carries.empty() ? nullptr : own.carries.data()});
    finish(connection, own);
  }

  void finish(const core::Connection& connection, Prepared& own) {
    const core::DelayRange delays = image_.delays(connection);
    const uint32_t targets = image_.groups[connection.target].size;
    own.finish->begin();
    for (uint32_t wait = 0; wait < delays.count(); ++wait) {
      const UnpackedRows::Sums ring = ring_of(connection, delays.min + wait);
      const std::size_t start = std::size_t{wait} * targets;
      run_lanes(*own.finish, &LaneBlock::target, targets, &own.sums[start],
                [&](uint32_t first, uint32_t count, const int* emitted) {
                  for (uint32_t i = first; i < first + count; ++i) {
                    if (own.sums[start + i] != 0) ring.add(i, emitted[i - first]);
                    if (ring.carries == nullptr) continue;
                    int& total = ring.carries[ring.first + i];
                    total = core::add(total, core::mul(std::exchange(own.carries[start + i], 0),
                                                       connection.finish_carry_factor()));
                  }
                });
    }
    std::ranges::fill(own.sums, 0);
  }

  void run_passes(bool early) {
    for (std::size_t i = 0; !image_.passes.empty() && i < connections_.size(); ++i) {
      const core::Connection& connection = image_.connections[i];
      for (uint32_t k = 0; k < connection.passes.count; ++k) {
        const core::Pass& pass = image_.passes[connection.passes.first + k];
        if ((pass.early != 0) == early)
          run_pass(connection, pass, connections_[i], connections_[i].passes[k]);
      }
    }
  }

  void run_pass(const core::Connection& connection, const core::Pass& pass, Prepared& own,
                LaneProgram& program) {
    if (pass.hook >= RANVIER_SYNAPSE_PASS && !own.rows) return machine_.run_pass(connection, pass);
    if (context_.step % pass.period != 0 || (pass.gate != none && machine_.values(pass.gate)[0] == 0)) return;
    for (int iter = 0; std::cmp_less(iter, pass.repeat); ++iter) {
      program.begin(iter);
      if (pass.hook == RANVIER_SYNAPSE_PASS) {
        const int* source_flags = list_flagged(pass.source_flag, flagged_sources_);
        if (list_flagged(pass.target_flag, flagged_targets_) == nullptr && source_flags == nullptr) {
          flagged_sources_.resize(image_.groups[connection.source].size);
          std::iota(flagged_sources_.begin(), flagged_sources_.end(), 0);
        }
        own.rows->visit(program, flagged_sources_, source_flags, flagged_targets_);
        continue;
      }
      run_lanes(program, pass.hook == RANVIER_SOURCE_PASS ? &LaneBlock::source : &LaneBlock::target,
                lanes_of(connection, pass), nullptr, [&](uint32_t first, uint32_t count, const int* emitted) {
                  ring_of(connection, 0).add_run(first, static_cast<int>(count), emitted, 1);
                });
    }
  }

  // Returns the flags, or null if there are none.
  const int* list_flagged(uint32_t flag, std::vector<uint32_t>& list) const {
    list.clear();
    if (flag == none) return nullptr;
    list_set_lanes(machine_.values(flag).data(), 0, image_.variables[flag].lanes, list);
    return machine_.values(flag).data();
  }

  void record(const Slice& slice, const ranvier_tap& tap) {
    const core::Variable& variable = image_.variables[tap.variable];
    if (tap.as_bits == 0 || tap.every != 1) return machine_.record(slice, tap);
    const std::uint64_t length = core::row_words(variable, tap);
    int* const row = tap.rows + (context_.step - slice.steps_done - 1) * length;
    std::fill_n(row, length, 0);
    const auto group = std::ranges::lower_bound(image_.groups, tap.variable, {}, &core::Group::spikes);
    if (group == image_.groups.end() || group->spikes() != tap.variable) return machine_.record(slice, tap);
    for (const uint32_t neuron : spikes_[group - image_.groups.begin()])
      row[neuron / 32] |= core::shl(1, static_cast<int>(neuron % 32));
  }

  LaneContext context_{image_, memory_.data()};
  std::map<const core::Phase*, LaneProgram> phases_;
  std::vector<std::vector<uint32_t>> spikes_;  // of this step, by group
  std::vector<std::optional<SafeRegion>> regions_;
  std::vector<std::uint64_t> safe_until_;  // the last step of each group that needs no checks
  std::vector<Prepared> connections_;
  std::vector<uint32_t> flagged_sources_, flagged_targets_;
};

}  // namespace

std::unique_ptr<Engine> make_vector_engine(const Load& load) { return std::make_unique<VectorEngine>(load); }

}  // namespace ranvier::kernels

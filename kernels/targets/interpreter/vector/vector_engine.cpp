#include "targets/interpreter/vector/vector_engine.hpp"

#include <algorithm>

#include "support/float_mode.hpp"
#include "targets/interpreter/interpreter_engine.hpp"
#include "targets/interpreter/vector/collectives.hpp"
#include "targets/interpreter/vector/connection_work.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

// An image whose variables each start on a cache line.
struct AlignedImage {
  explicit AlignedImage(const core::ImageView& image)
      : variables(image.variables.begin(), image.variables.end()), view(image) {
    std::uint64_t end = 0;
    for (core::Variable& variable : variables) {
      variable.offset = static_cast<uint32_t>((end + strip_lanes - 1) / strip_lanes * strip_lanes);
      end = variable.offset + variable.words();
    }
    // An offset must fit a lane.
    if (end <= core::max_state_words) view.variables = variables;
  }

  std::vector<core::Variable> variables;
  core::ImageView view;
};

// For each variable, how many parts of a step load or take it.
std::vector<int> count_readers(const core::ImageView& image) {
  std::vector<int> readers(image.variables.size());
  const auto count = [&](uint32_t variable) {
    if (variable < readers.size()) ++readers[variable];
  };
  const auto count_in = [&](core::Range code, uint32_t hook) {
    for (const core::Instruction& each : core::slice(image.code, code)) {
      if (core::names_variable(each.op, hook) && !core::stores_variable(each.op)) count(each.imm);
    }
  };
  for (const core::Phase& phase : image.phases) count_in(phase.code, RANVIER_UPDATE);
  for (const core::Collective& each : image.collectives)
    count(each.key), count(each.mask), count(each.result);
  for (const core::Pass& pass : image.passes) {
    count_in(pass.code, pass.hook);
    count(pass.gate), count(pass.source_flag), count(pass.target_flag);
  }
  for (const core::Connection& connection : image.connections) {
    count_in(connection.weight, RANVIER_WEIGHT);
    count_in(connection.finish, RANVIER_FINISH);
  }
  return readers;
}

// The reference machine keeps the state and the packed words, presents inputs and fills probes. In a shard it
// also runs shared kernels, since those address the targets of all ranks.
class VectorEngine final : private AlignedImage, public InterpreterEngine {
 public:
  explicit VectorEngine(const Load& load)
      : AlignedImage(load.image),
        InterpreterEngine({view, load.shard}),
        context_(image_, load.shard, memory_.data()),
        outgoing_(image_.groups.size()),
        group_of_spikes_(image_.variables.size()) {
    const DefaultFloatMode mode(has_floats_);
    const std::vector<int> readers = count_readers(image_);
    groups_.reserve(image_.groups.size());
    for (uint32_t i = 0; i < image_.groups.size(); ++i)
      group_of_spikes_[image_.groups[i].spikes()] = &groups_.emplace_back(context_, i, readers);
    connections_.reserve(image_.connections.size());
    for (const core::Connection& connection : image_.connections) {
      std::optional<ConnectionWork>& own = connections_.emplace_back();
      if (!load.shard.is_whole() && connection.addressing == RANVIER_SHARED_KERNEL) {
        context_.has_carried = true;  // for all that it knows
        continue;
      }
      own.emplace(context_, connection, machine_.words(connection).data(), groups_[connection.target]);
      if (connection.addressing != RANVIER_NO_SYNAPSES) outgoing_[connection.source].push_back(&*own);
      if (connection.passes.count != 0) with_passes_.push_back(&*own);
    }
    for (uint32_t i = 0; i < image_.variables.size(); ++i) note_carries(i);
  }

  core::Outcome run(const Slice& slice, const ranvier_stage_range* stages) override {
    for (GroupUpdate& group : groups_) group.begin(slice);
    if (stages != nullptr) {
      core::Outcome outcome = InterpreterEngine::run(slice, stages);
      outcome.overflow = core::first_of(outcome.overflow, std::exchange(context_.overflow, {}));
      return outcome;
    }
    const Stopwatch watch(CLOCK_THREAD_CPUTIME_ID);
    const DefaultFloatMode mode(has_floats_);
    uint32_t done = 0;
    for (; done < slice.steps && context_.overflow.step == 0; ++done) {
      machine_.present_inputs(slice);
      machine_.seek(context_.step = machine_.steps_done() + 1);
      step();
      for (const ranvier_tap& tap : slice.taps) record(slice, tap);
    }
    return {watch.seconds(), done, std::exchange(context_.overflow, {})};
  }

  void read_variable(uint32_t variable, std::int32_t* values) override {
    store_spikes(variable);
    InterpreterEngine::read_variable(variable, values);
  }

  void write_variable(uint32_t variable, const std::int32_t* values) override {
    store_spikes(variable);
    InterpreterEngine::write_variable(variable, values);
    note_carries(variable);
  }

  void read_synmem(uint32_t connection, std::span<const WordRange> ranges, std::uint64_t* words) override {
    convert(connection, ranges, &Synapses::pack);
    InterpreterEngine::read_synmem(connection, ranges, words);
  }

  void write_synmem(uint32_t connection, std::span<const WordRange> ranges,
                    const std::uint64_t* words) override {
    const DefaultFloatMode mode(has_floats_);
    convert(connection, ranges, &Synapses::pack);  // a range may hold only some words of a wide synapse
    InterpreterEngine::write_synmem(connection, ranges, words);
    convert(connection, ranges, &Synapses::unpack);
  }

 private:
  void run_stage(const Stage& stage) override {
    context_.step = machine_.steps_done();
    if (stage.action == Action::run_phase)
      return groups_[stage.group].run_phase(stage.index - image_.groups[stage.group].phases.first);
    if (stage.action == Action::combine) return combine(context_, image_.phases[stage.index]);
    const bool delivers = stage.action == Action::deliver_spikes;
    if (!delivers && stage.kind != StageKind::learn) return;
    std::optional<ConnectionWork>& own = connections_[stage.connection];
    const core::Connection& connection = image_.connections[stage.connection];
    if (!own) return InterpreterEngine::run_stage(stage);
    if (!delivers) return own->run_pass(stage.index);
    if (connection.addressing == RANVIER_NO_SYNAPSES) return;
    GroupUpdate& source = groups_[connection.source];
    source.list_stored_spikes();  // with those of other ranks
    if (!source.spikes().list.empty()) own->deliver(source.spikes());
  }

  template <class Visit>
  void for_each_delivery(std::size_t group, Visit visit) {
    if (groups_[group].spikes().list.empty()) return;
    for (ConnectionWork* connection : outgoing_[group]) visit(*connection, groups_[group].spikes());
  }

  void step() {
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      groups_[i].run();
      for_each_delivery(i,
                        [](ConnectionWork& own, const Flagged& spikes) { own.synapses().prefetch(spikes); });
    }
    for (ConnectionWork* connection : with_passes_) connection->run_passes(true);
    for (std::size_t i = 0; i < groups_.size(); ++i)
      for_each_delivery(i, [](ConnectionWork& own, const Flagged& spikes) { own.deliver(spikes); });
    for (ConnectionWork* connection : with_passes_) connection->run_passes(false);
  }

  void note_carries(uint32_t variable) {
    if (image_.variables[variable].holds_carries())
      context_.has_carried |= std::ranges::any_of(machine_.values(variable), std::identity());
  }

  void store_spikes(uint32_t variable) {
    if (group_of_spikes_[variable] != nullptr) group_of_spikes_[variable]->store_spikes();
  }

  void convert(uint32_t index, std::span<const WordRange> ranges, void (Synapses::*action)(const RowPart&)) {
    if (!connections_[index]) return;
    for (const WordRange range : ranges) {
      for_each_row_part(image_, image_.connections[index], range,
                        [&](const RowPart& part) { (connections_[index]->synapses().*action)(part); });
    }
  }

  void record(const Slice& slice, const ranvier_tap& tap) {
    const GroupUpdate* const group = group_of_spikes_[tap.variable];
    if (group == nullptr || tap.as_bits == 0 || tap.every != 1) {
      if (context_.step % tap.every == 0) store_spikes(tap.variable);
      return machine_.record(slice, tap);
    }
    const std::uint64_t length = core::row_words(image_.variables[tap.variable], tap);
    int* const row = tap.rows + (context_.step - slice.steps_done - 1) * length;
    std::fill_n(row, length, 0);
    for (const uint32_t neuron : group->spikes().list)
      row[neuron / 32] |= core::shl(1, static_cast<int>(neuron % 32));
  }

  LaneContext context_;
  std::vector<GroupUpdate> groups_;
  std::vector<std::optional<ConnectionWork>> connections_;
  std::vector<std::vector<ConnectionWork*>> outgoing_;  // by group
  std::vector<ConnectionWork*> with_passes_;
  std::vector<GroupUpdate*> group_of_spikes_;  // by variable, or null
};

}  // namespace

std::unique_ptr<Engine> make_vector_engine(const Load& load) { return std::make_unique<VectorEngine>(load); }

}  // namespace ranvier::kernels

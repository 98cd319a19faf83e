// build: makes a buffer for each variable, and the stages of a step in the interpreter's order.
#include <algorithm>

#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

class Builder {
 public:
  explicit Builder(Program& program) : program_(program) {}

  void run() {
    for (std::uint32_t i = 0; i < image_.groups.size(); ++i) {
      GroupPlan& group = program_.groups.emplace_back();
      group.tiling.size = static_cast<int>(image_.groups[i].size);
      group.is_graded = image_.groups[i].graded != 0;
      add_variables(program_.group_name(i), image_.groups[i].variables, none, i);
    }
    for (std::uint32_t i = 0; i < image_.connections.size(); ++i) {
      const core::Connection& connection = image_.connections[i];
      add_variables(program_.connection_name(i), connection.variables, connection.source, connection.target);
    }
    program_.connections.resize(image_.connections.size());
    program_.reductions.resize(image_.collectives.size());
    program_.spike_queue = program_.add_array("spike_queue", 8, {{"word", 0}});
    program_.buffers.back().is_tagged = true;
    program_.grid_barrier = program_.add_array("grid_barrier", 4, {{"word", device::barrier_words}});
    program_.overflows = program_.add_array("overflows", 8, {{"check", image_.check_count()}});
    if (program_.options.is_batched)
      program_.streams =
          program_.add_array("streams", 8, {{"object", image_.groups.size() + image_.connections.size()}});

    for (std::uint32_t i = 0; i < image_.groups.size(); ++i) add_update(i);
    add_passes(true);
    for (std::uint32_t i = 0; i < image_.connections.size(); ++i) add_delivery(i);
    add_passes(false);
    for (Stage& stage : stages_) {
      std::ranges::sort(stage.accesses);
      stage.accesses.erase(std::ranges::unique(stage.accesses).begin(), stage.accesses.end());
    }
    program_.entries = {{RANVIER_MAIN_ENTRY, std::move(stages_)}};
    program_.epilogue = {{.kind = StageKind::record, .action = Action::record}};
  }

 private:
  void add_variables(const std::string& owner, core::Range variables, std::uint32_t source,
                     std::uint32_t target) {
    for (std::uint32_t i = variables.first; i < variables.end(); ++i) {
      const core::Variable& variable = image_.variables[i];
      const std::string name = variable.name.count != 0
                                   ? owner + "." + std::string(image_.name(variable.name))
                               : variable.holds_carries() ? owner + ":carries" + std::to_string(i)
                                                          : owner + ":scratch" + std::to_string(i);
      const Axis elements{variable.role == RANVIER_ACCUMULATOR ? "delay" : "element", variable.width};
      if (variable.side == RANVIER_UNIFORM) {
        program_.add_array(name, 4, {elements}, true);
      } else if (variable.side == RANVIER_TAPS) {
        program_.add_array(name, 4, {elements, {"tap", variable.lanes}}, true);
        program_.buffers.back().is_shared_by_workers = true;
      } else {
        program_.add_lanes(name, variable.side == RANVIER_SOURCES ? source : target, elements);
      }
    }
  }

  // Adds a stage, with the variables that its microcode touches.
  Stage& add(Stage stage, std::uint32_t hook) {
    const bool is_per_synapse = hook == RANVIER_WEIGHT || hook == RANVIER_SYNAPSE_PASS;
    for (const core::Instruction& instruction : core::slice(image_.code, stage.code)) {
      if (!core::names_variable(instruction.op, hook)) continue;
      const auto variable = static_cast<std::uint32_t>(instruction.imm);
      const std::uint32_t side = image_.variables[variable].side;
      const bool has_no_lanes = side == RANVIER_UNIFORM || side == RANVIER_TAPS;
      const Reach reach = has_no_lanes                                              ? Reach::tile
                          : !is_per_synapse && instruction.op != RANVIER_OP_LOAD_AT ? Reach::own_lanes
                          : side == RANVIER_SOURCES                                 ? Reach::all_lanes
                                                                                    : Reach::tile;
      if (core::is_reduction(instruction.op) && side == RANVIER_SOURCES)
        program_.buffers[variable].is_shared_by_workers = true;
      stage.accesses.push_back(
          {variable, core::loads_variable(instruction.op) ? Mode::read : Mode::write, reach});
    }
    return stages_.emplace_back(std::move(stage));
  }

  static void touch(Stage& stage, std::uint32_t buffer, Mode mode, Reach reach) {
    if (buffer != none) stage.accesses.push_back({buffer, mode, reach});
  }

  void add_to_accumulator(Stage& stage, std::uint32_t sums, Reach reach) const {
    touch(stage, sums, Mode::add, reach);
    touch(stage, image_.carries_of(image_.connections[stage.connection].accumulator), Mode::add, reach);
  }

  void add_update(std::uint32_t index) {
    const core::Group& group = image_.groups[index];
    if (program_.shard.is(index, RANVIER_DELAYED_GHOST)) return;
    if (group.is_input())
      add({.kind = StageKind::update, .action = Action::feed_input, .group = index}, RANVIER_UPDATE);
    for (std::uint32_t i = group.phases.first; i < group.phases.end(); ++i) {
      const core::Phase& phase = image_.phases[i];
      add({.kind = StageKind::update,
           .action = Action::run_phase,
           .group = index,
           .index = i,
           .code = phase.code},
          RANVIER_UPDATE);
      if (phase.collectives.count == 0) continue;
      Stage& reduce = add({.kind = StageKind::reduce, .action = Action::combine, .group = index, .index = i},
                          RANVIER_UPDATE);
      for (const core::Collective& collective : core::slice(image_.collectives, phase.collectives)) {
        touch(reduce, collective.key, Mode::read, Reach::all_lanes);
        touch(reduce, collective.mask, Mode::read, Reach::all_lanes);
        touch(reduce, collective.result, Mode::write, Reach::tile);
      }
    }
    // The last phase fires.
    Stage& last = *std::find_if(stages_.rbegin(), stages_.rend(),
                                [](const Stage& stage) { return stage.kind == StageKind::update; });
    last.source = index;
    touch(last, group.spikes(), Mode::write, Reach::own_lanes);
  }

  void add_passes(bool early) {
    for (std::uint32_t index = 0; index < image_.connections.size(); ++index) {
      const core::Connection& connection = image_.connections[index];
      for (std::uint32_t i = connection.passes.first; i < connection.passes.end(); ++i) {
        const core::Pass& pass = image_.passes[i];
        const bool is_per_synapse = pass.hook >= RANVIER_SYNAPSE_PASS;
        if ((pass.early != 0) != early || (is_per_synapse && image_.stored_synapses(connection) == 0))
          continue;
        Stage& stage = add({.kind = StageKind::learn,
                            .action = is_per_synapse ? Action::pass_over_synapses : Action::pass_over_neurons,
                            .group = pass.hook == RANVIER_SOURCE_PASS ? connection.source : connection.target,
                            .connection = index,
                            .index = i,
                            .code = pass.code,
                            .condition = {pass.period, pass.gate}},
                           pass.hook);
        touch(stage, pass.source_flag, Mode::read, Reach::all_lanes);
        touch(stage, pass.target_flag, Mode::read, Reach::tile);
        if (std::ranges::count(core::slice(image_.code, pass.code), RANVIER_OP_EMIT,
                               &core::Instruction::op) != 0)
          add_to_accumulator(stage, connection.accumulator, Reach::own_lanes);
      }
    }
  }

  void add_delivery(std::uint32_t index) {
    const core::Connection& connection = image_.connections[index];
    if (image_.stored_synapses(connection) == 0) return;
    Stage stage{.kind = StageKind::deliver,
                .action = Action::deliver_spikes,
                .group = connection.target,
                .connection = index,
                .source = connection.source,
                .code = connection.weight,
                .takes_spikes = true};
    if (connection.finish.count == 0)
      return add_to_accumulator(add(stage, RANVIER_WEIGHT), connection.accumulator, Reach::tile);

    const std::uint32_t sums = program_.connections[index].sums =
        program_.add_lanes(program_.connection_name(index) + ":sums", connection.target,
                           {"delay", image_.delays(connection).count()});
    add_to_accumulator(add(stage, RANVIER_WEIGHT), sums, Reach::tile);
    stage.action = Action::finish_sums;
    stage.code = connection.finish;
    stage.takes_spikes = false;
    touch(stage, sums, Mode::write, Reach::own_lanes);
    add_to_accumulator(add(stage, RANVIER_FINISH), connection.accumulator, Reach::own_lanes);
  }

  Program& program_;
  const core::ImageView& image_ = program_.image;
  std::vector<Stage> stages_;
};

}  // namespace

void build(Compilation& c) {
  Builder(c.program).run();
  c.storage_numbers.assign(c.program.connections.size(), none);
}

}  // namespace ranvier::kernels::passes

#include "ir/printer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ranvier::kernels {

using std::uint32_t;

namespace {

std::string pass_title(const Program& program, const Stage& stage) {
  const core::Connection& connection = program.image.connections[stage.connection];
  const uint32_t hook = program.image.passes[stage.index].hook;
  return fmt::format("learn {}, pass {} over {}", program.connection_name(stage.connection),
                     stage.index - connection.passes.first + 1,
                     hook == RANVIER_SOURCE_PASS   ? "sources"
                     : hook == RANVIER_TARGET_PASS ? "targets"
                     : hook == RANVIER_KERNEL_PASS ? "its kernel"
                                                   : "synapses");
}

std::string phase_title(const Program& program, const Stage& stage, std::string_view verb) {
  const core::Range phases = program.image.groups[stage.group].phases;
  if (stage.product != none)
    return fmt::format("multiply {} and {} {}", program.connection_name(stage.product), verb,
                       program.group_name(stage.group));
  return fmt::format("{} {}{}", verb, program.group_name(stage.group),
                     phases.count == 1 ? "" : fmt::format(", phase {}", stage.index - phases.first + 1));
}

std::string access_lines(const Program& program, const Stage& stage, const std::string& indent) {
  std::string text;
  for (const Mode mode : {Mode::read, Mode::write, Mode::add}) {
    std::vector<std::string> names;
    for (const Access& access : stage.accesses) {
      const char* reach = access.reach == Reach::own_lanes ? ""
                          : access.reach == Reach::tile    ? ":tile"
                                                           : ":all";
      if (access.mode == mode) names.push_back(program.buffers[access.buffer].name + reach);
    }
    if (!names.empty()) text += fmt::format("{}    {} {}\n", indent, name_of(mode), fmt::join(names, ", "));
  }
  return text;
}

std::string stage_lines(const Program& program, const std::vector<Stage>& stages, const std::string& indent) {
  std::string text;
  for (const Stage& stage : stages) {
    std::vector<std::string> notes;
    if (stage.is_conditional() || stage.awaits_meeting) notes.push_back(condition_text(program, stage));
    if (const uint32_t own = program.class_of(stage); own != none && program.class_starts.size() > 1)
      notes.push_back(fmt::format("class {}", own));
    if (stage.code.count != 0) notes.push_back(fmt::format("{} instructions", stage.code.count));
    if (stage.ends_with_barrier && stage.kind != StageKind::barrier && program.target.has_threads())
      notes.emplace_back("ends with a barrier");
    for (const Call& call : {stage.call, stage.unchecked_call, stage.region_call, stage.plain_call}) {
      if (call.function != none) notes.push_back(fmt::format("stage_{}", call.function));
    }
    text += fmt::format("{}{}{}\n", indent, stage_title(program, stage),
                        notes.empty() ? "" : fmt::format("  ({})", fmt::join(notes, "; ")));
    text += access_lines(program, stage, indent) + stage_lines(program, stage.body, indent + "  | ");
  }
  return text;
}

std::string group_line(const Program& program, uint32_t index) {
  const GroupPlan& group = program.groups[index];
  const Tiling& tiling = group.tiling;
  std::string text = fmt::format("  {}: {} neurons", program.group_name(index), tiling.size);
  if (tiling.is_transposed())
    text += fmt::format(" as [{}position {}, channel {}]",
                        tiling.slabs == 1 ? "" : fmt::format("slab {}, ", tiling.slabs), tiling.positions(),
                        tiling.channels);
  if (tiling.tiles != 0) {
    text += fmt::format(", tiles of {} on workers {}..{}", tiling.tile, tiling.first_worker,
                        tiling.first_worker + tiling.tiles - 1);
  }
  if (group.is_replicated) text += group.follows == none ? ", replicated" : ", replicated block by block";
  if (group.is_queued) text += ", spikes queued";
  if (group.safe_region) text += fmt::format(", safe from overflow for {} steps", group.safe_region->steps);
  return text + '\n';
}

std::string buffer_line(const Program& program, const Buffer& buffer) {
  std::string text = fmt::format("  {}: {}", buffer.name, type_text(buffer));
  if (program.global_bytes != 0) {
    std::vector<std::uint64_t> strides;
    strides.reserve(buffer.axes.size());
    for (const Axis& axis : buffer.axes) strides.push_back(axis.stride);
    text += fmt::format(" strides ({}), {} at {}", fmt::join(strides, ", "), name_of(buffer.space),
                        buffer.space == Space::global ? buffer.offset : buffer.local);
  }
  if (buffer.ring_place) text += ", in the ring";
  if (buffer.fused_into != none) text += ", fused into " + program.buffers[buffer.fused_into].name;
  return text + '\n';
}

}  // namespace

std::string_view name_of(StageKind kind) {
  return std::array{
      "update", "reduce", "deliver", "learn", "exchange", "record", "barrier"}[static_cast<int>(kind)];
}

std::string_view name_of(Space space) {
  return std::array{"global", "shared", "registers"}[static_cast<int>(space)];
}

std::string_view name_of(Mode mode) { return std::array{"reads", "writes", "adds"}[static_cast<int>(mode)]; }

std::string entry_name(uint32_t number) {
  if (number >= RANVIER_PHASE_ENTRY) return fmt::format("phase {}", number - RANVIER_PHASE_ENTRY + 1);
  return number == RANVIER_MAIN_ENTRY ? "step" : number == RANVIER_UPDATE_ENTRY ? "update" : "ghost spikes";
}

std::string stage_title(const Program& program, const Stage& stage) {
  switch (stage.action) {
    case Action::feed_input: return "feed " + program.group_name(stage.group);
    case Action::run_phase: return phase_title(program, stage, "update");
    case Action::compute_invariants: return "compute invariants for " + program.group_name(stage.group);
    case Action::load_registers: return "load the registers of " + program.group_name(stage.group);
    case Action::store_registers: return "store the registers of " + program.group_name(stage.group);
    case Action::publish_keys: return phase_title(program, stage, "publish the keys of");
    case Action::combine: return phase_title(program, stage, "reduce");
    case Action::deliver_spikes: return "deliver " + program.connection_name(stage.connection);
    case Action::finish_sums: return "finish " + program.connection_name(stage.connection);
    case Action::pass_over_neurons:
    case Action::pass_over_synapses: return pass_title(program, stage);
    case Action::clear_spike_copy: return "clear the spikes of " + program.group_name(stage.group);
    case Action::copy_spikes: return "set the spikes of " + program.group_name(stage.group);
    case Action::publish_source_state: return "publish " + program.buffers[stage.accesses[0].buffer].name;
    case Action::send_spikes: return "send spikes";
    case Action::receive_spikes: return "receive spikes";
    case Action::list_local_spikes: return "list the spikes of " + program.group_name(stage.source);
    case Action::list_ghost_spikes: return "list the ghosts' spikes";
    case Action::record: return "record probes";
    case Action::sync_worker: return "block barrier";
    case Action::sync_grid: return "grid barrier";
    case Action::sync_grid_if_hazard: return "grid barrier on a hazard";
    case Action::arrive_grid: return "arrive at the grid barrier";
    case Action::await_grid: return "await the grid barrier";
    case Action::format_specific: break;
  }
  return fmt::format("{} {}", stage.part,
                     stage.group == none ? std::string(program.connections[stage.connection].format)
                                         : program.connection_name(stage.connection));
}

std::string condition_text(const Program& program, const Stage& stage) {
  std::vector<std::string> parts;
  if (stage.condition.period != 1) parts.push_back(fmt::format("every {} steps", stage.condition.period));
  if (stage.awaits_meeting) parts.push_back(fmt::format("once in {} steps", program.exchange_period));
  if (stage.condition.gate != none) parts.push_back("while " + program.buffers[stage.condition.gate].name);
  if (stage.condition.timing == Timing::deferred) parts.emplace_back("put off from the last step");
  if (stage.condition.timing == Timing::if_observed) parts.emplace_back("in a step that the host observes");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string type_text(const Buffer& buffer) {
  std::vector<std::string> axes;
  axes.reserve(buffer.axes.size());
  for (const Axis& axis : buffer.axes) axes.push_back(fmt::format("{} {}", axis.name, axis.size));
  return fmt::format("{}{}[{}]", buffer.is_signed ? 'i' : 'u', 8 * buffer.bytes, fmt::join(axes, ", "));
}

std::string print_ir(const Program& program) {
  std::string text = fmt::format("target {}: {} workers of {} threads\n\ngroups\n", program.target.name,
                                 program.workers, program.threads);
  for (uint32_t i = 0; i < program.groups.size(); ++i) text += group_line(program, i);
  text += "\nconnections\n";
  for (uint32_t i = 0; i < program.connections.size(); ++i)
    text += fmt::format("  {}: {}\n", program.connection_name(i), program.connections[i].format);
  text += "\nbuffers\n";
  for (const Buffer& buffer : program.buffers) text += buffer_line(program, buffer);
  const auto section = [&](const std::string& title, const std::vector<Stage>& stages) {
    if (!stages.empty()) text += fmt::format("\n{}\n{}", title, stage_lines(program, stages, "  "));
  };
  section("at the start of a launch", program.register_loads);
  section("prologue", program.prologue);
  for (const EntryPoint& entry : program.entries) section(entry_name(entry.number), entry.stages);
  section("after a step that the host observes", program.epilogue);
  if (!program.functions.empty()) text += "\nfunctions\n";
  for (std::size_t i = 0; i < program.functions.size(); ++i) {
    const Function& function = program.functions[i];
    const auto constants = std::ranges::count(function.parameters, true, &Parameter::is_constant);
    text += fmt::format("  stage_{}: {} uses, {} arguments, {} constants\n", i, function.uses.size(),
                        std::ssize(function.parameters) - constants, constants);
  }
  return text;
}

}  // namespace ranvier::kernels

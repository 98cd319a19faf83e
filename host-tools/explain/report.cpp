#include "explain/report.hpp"

#include <fmt/format.h>

#include "ir/printer.hpp"

namespace ranvier::explain {
namespace {

using kernels::Action;
using kernels::none;
using kernels::Program;
using kernels::Stage;
using std::uint32_t;
using std::uint64_t;

// An ordered object looks through its keys at each insertion, so names that are known to differ are appended.
void append(Json& object, std::string name, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(std::move(name), std::move(value));
}

Json describe_connections(const Program& program) {
  Json all = Json::object();
  for (uint32_t i = 0; i < program.connections.size(); ++i) {
    const kernels::ConnectionPlan& plan = program.connections[i];
    Json candidates = Json::array();
    for (const auto& [format, cost, refusal] : plan.candidates) {
      candidates.push_back({{"format", format}, {"cost", cost}});
      if (!refusal.empty()) candidates.back()["refusal"] = refusal;
    }
    append(all, program.connection_name(i),
           {{"format", plan.format},
            {"reason", plan.reason},
            {"stored_synapses", program.image.stored_synapses(program.image.connections[i])},
            {"candidates", std::move(candidates)}});
  }
  return all;
}

Json describe_groups(const Program& program) {
  Json all = Json::object();
  for (uint32_t i = 0; i < program.image.groups.size(); ++i) {
    const kernels::GroupPlan& group = program.groups[i];
    Json fused = Json::array();
    for (const kernels::Buffer& buffer :
         core::slice(std::span(program.buffers), program.image.groups[i].variables)) {
      if (buffer.fused_into != none) fused.push_back(buffer.name);
    }
    append(all, program.group_name(i),
           {{"neurons", group.tiling.size},
            {"tiles", std::max(group.tiling.tiles, 1)},
            {"first_worker", group.tiling.first_worker},
            {"replicated", group.is_replicated},
            {"channels_last", group.tiling.is_transposed()},
            {"layout_reason", group.layout_reason},
            {"fused_accumulators", std::move(fused)},
            {"safe_steps", group.safe_region ? group.safe_region->steps : 0}});
  }
  return all;
}

Json describe_stages(const Program& program, const std::vector<Stage>& stages) {
  Json all = Json::array();
  for (const Stage& stage : stages) {
    Json own{{"title", stage_title(program, stage)},
             {"kind", name_of(stage.kind)},
             {"condition", condition_text(program, stage)}};
    for (const kernels::Mode mode : {kernels::Mode::read, kernels::Mode::write, kernels::Mode::add}) {
      Json& names = own[name_of(mode)] = Json::array();
      for (const kernels::Access& access : stage.accesses) {
        if (access.mode == mode) names.push_back(program.buffers[access.buffer].name);
      }
    }
    if (!stage.body.empty()) own["body"] = describe_stages(program, stage.body);
    all.push_back(std::move(own));
  }
  return all;
}

Json describe_memory(const Program& program) {
  Json buffers = Json::array();
  for (const kernels::Buffer& buffer : program.buffers) {
    // What lies in the ring is counted there.
    buffers.push_back({{"name", buffer.name},
                       {"type", type_text(buffer)},
                       {"space", name_of(buffer.space)},
                       {"bytes", buffer.ring_place ? 0 : buffer.elements() * buffer.bytes}});
  }
  return {{"global_bytes", program.global_bytes},
          {"shared_bytes_per_worker", 4 * program.shared_words},
          {"registers_per_thread", program.register_words},
          {"buffers", std::move(buffers)}};
}

std::string bytes_text(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return bytes < 1 << 10   ? fmt::format("{} B", bytes)
         : bytes < 1 << 20 ? fmt::format("{:.1f} KiB", size / 1024)
                           : fmt::format("{:.1f} MiB", size / (1 << 20));
}

std::string counted(const Json& number, std::string_view noun) {
  return fmt::format("{} {}{}", number.get<uint64_t>(), noun, number == 1 ? "" : "s");
}

std::string stages_text(const Json& stages, const std::string& indent) {
  std::string text;
  for (const Json& stage : stages) {
    const auto condition = stage["condition"].get<std::string>();
    text += fmt::format("{}{}{}\n", indent, stage["title"].get<std::string>(),
                        condition.empty() ? "" : " (" + condition + ")");
    if (stage.contains("body")) text += stages_text(stage["body"], indent + "  ");
  }
  return text;
}

std::string populations_text(const Json& populations) {
  std::string text;
  for (const auto& [name, own] : populations.items()) {
    text += fmt::format("  {}: {} {} {}", name, counted(own["neurons"], "neuron"),
                        own["replicated"] == true ? "copied to" : "on", counted(own["tiles"], "worker"));
    if (const auto reason = own["layout_reason"].get<std::string>(); !reason.empty()) text += "; " + reason;
    if (!own["fused_accumulators"].empty())
      text += "; " + counted(own["fused_accumulators"].size(), "fused accumulator");
    text += '\n';
  }
  return text;
}

std::string memory_text(const Json& memory) {
  constexpr std::size_t most_listed = 5;
  std::string text = "Memory: " + bytes_text(memory["global_bytes"]);
  if (memory["shared_bytes_per_worker"] != 0)
    text +=
        ", of which each worker keeps " + bytes_text(memory["shared_bytes_per_worker"]) + " in shared memory";
  text += ". The largest buffers:\n";
  std::multimap<uint64_t, const Json*, std::greater<>> largest;
  for (const Json& buffer : memory["buffers"]) {
    largest.emplace(buffer["bytes"], &buffer);
    if (largest.size() > most_listed) largest.erase(std::prev(largest.end()));
  }
  for (const auto& [bytes, buffer] : largest) {
    text += fmt::format("  {}: {}, {}, {}\n", buffer->at("name").get<std::string>(), bytes_text(bytes),
                        buffer->at("type").get<std::string>(), buffer->at("space").get<std::string>());
  }
  return text;
}

}  // namespace

Json describe_program(const Program& program) {
  const std::vector<Stage>& stages = program.entries.back().stages;
  const auto count = [&](Action action) { return std::ranges::count(stages, action, &Stage::action); };
  return {{"workers", program.workers},
          {"threads_per_worker", program.threads},
          {"connections", describe_connections(program)},
          {"populations", describe_groups(program)},
          {"stages", describe_stages(program, stages)},
          {"barriers",
           {{"block", count(Action::sync_worker)},
            {"grid", program.workers == 1 ? 0 : count(Action::sync_grid) + count(Action::await_grid)},
            {"grid_on_hazard", count(Action::sync_grid_if_hazard)},
            {"spike_exchanges", program.workers == 1 ? 0 : count(Action::receive_spikes)}}},
          {"memory", describe_memory(program)},
          {"functions", program.functions.size()},
          {"disabled", program.options.disabled}};
}

std::string summary_text(const Json& report) {
  std::string text =
      fmt::format("{} ({}): {}", report["device"].get<std::string>(),
                  report["description"].get<std::string>(), counted(report["workers"], "worker"));
  if (report["threads_per_worker"] != 1) text += " of " + counted(report["threads_per_worker"], "thread");
  for (const Json& name : report["disabled"])
    text += (name == report["disabled"][0] ? "; switched off: " : ", ") + name.get<std::string>();
  text += "\n\nConnections:\n";
  for (const auto& [name, own] : report["connections"].items())
    text += fmt::format("  {}: {}, because {}\n", name, own["format"].get<std::string>(),
                        own["reason"].get<std::string>());
  const Json& barriers = report["barriers"];
  return text + fmt::format(
                    "\nPopulations and inputs:\n{}\nA step:\n{}\nWaits in a step: {}, {}, {} more on a "
                    "hazard, and {}.\n\n{}",
                    populations_text(report["populations"]), stages_text(report["stages"], "  "),
                    counted(barriers["block"], "block barrier"), counted(barriers["grid"], "grid barrier"),
                    barriers["grid_on_hazard"].get<int>(),
                    counted(barriers["spike_exchanges"], "spike exchange"), memory_text(report["memory"]));
}

}  // namespace ranvier::explain

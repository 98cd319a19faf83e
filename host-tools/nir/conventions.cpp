#include "conventions.hpp"

#include <algorithm>
#include <cmath>

namespace ranvier::nir {
namespace {

// From the sources of snnTorch 1.0, Norse 1.1, Sinabs 3.1, Rockpool 3.1 and SpikingJelly 2.0.
constexpr Convention tools[] = {
    {.name = "snntorch",
     .title = "snnTorch",
     .dt = 1e-4,
     .clamps_decay = true,
     .current_gain = Gain::one,
     .firing_gain = Gain::one,
     .leaky_gain = Gain::one,
     .reset = "subtract-late"},
    {.name = "norse",
     .title = "Norse",
     .may_scale_taus = true,
     .integrates_per_step = true,
     .current_gain = Gain::one,
     .starts_at = "v_leak"},
    {.name = "sinabs",
     .title = "Sinabs",
     .dt = 1,
     .is_exponential = true,
     .integrates_per_step = true,
     .current_gain = Gain::kept_fraction,
     .firing_gain = Gain::lost_fraction,
     .leaky_gain = Gain::one,
     .has_norm_input = true,
     .reset = "subtract",
     .most_spikes = 0,
     .fires_at_threshold = true,
     .may_have_floor = true},
    {.name = "rockpool",
     .title = "Rockpool",
     .is_exponential = true,
     .current_gain = Gain::kept_fraction,
     .firing_gain = Gain::one,
     .leaky_gain = Gain::kept_fraction,
     .reset = "subtract",
     .most_spikes = 0,
     .fires_at_threshold = true},
    {.name = "spikingjelly", .title = "SpikingJelly", .starts_at = "v_reset", .fires_at_threshold = true},
    {.name = "nir", .title = "NIR's equations"},
};
constexpr const Convention &snntorch = tools[0], &norse = tools[1], &sinabs = tools[2], &rockpool = tools[3],
                           &spikingjelly = tools[4];

bool is_close(double a, double b, double tolerance = 1e-3) {
  return std::abs(a - b) <= tolerance * std::abs(b);
}

bool is_leaky(const Node& node) { return needs_convention(node) && node.has(membrane_tau(node)); }

double first_of(const Node& node, const char* field) {
  return at_place(node.place(), [&] { return node.numbers(field, true).values[0]; });
}

bool is_all_ones(const Node& node, const char* field) {
  return !node.has(field) ||
         at_place(node.place(), [&] { return node.per_element(field, true); }) == Values{1};
}

bool can_fire(const Node& node) {
  return node.type.ends_with("IF") && at_place(node.place(), [&] {
           return std::isfinite(std::ranges::min(node.numbers("v_threshold", true).values));
         });
}

// Rockpool writes r = x exp(-1 / x), where x = tau / dt. That rises with x, and lies within 1 below it.
double rockpool_dt(const Node& node) {
  const double r = first_of(node, "r");
  double low = r;
  double high = r + 1;
  for (int round = 0; round < 50; ++round) {
    const double x = (low + high) / 2;
    (x * std::exp(-1 / x) < r ? low : high) = x;
  }
  return first_of(node, membrane_tau(node)) / high;
}

// The dt that a tool's r implies, or 0 if it implies none; NaN if the tool writes no such r.
double implied_dt(const Convention& tool, const Node& node) {
  const bool is_one = is_all_ones(node, "r");
  if (&tool == &norse || &tool == &sinabs) return is_one ? 0 : NAN;
  if (&tool == &snntorch) return is_from_snntorch(node) ? 0 : NAN;
  if (&tool == &rockpool)
    return is_leaky(node) && !is_one && first_of(node, "r") > 0 ? rockpool_dt(node) : NAN;
  if (&tool != &spikingjelly || (is_one && is_leaky(node))) return 0;
  return (is_leaky(node) ? first_of(node, membrane_tau(node)) : 1) / first_of(node, "r");
}

// Near 1, an r of tau / dt would pass for Rockpool's if the tolerance were as wide as elsewhere.
bool is_from_rockpool(const Node& node, double dt) {
  const double own = implied_dt(rockpool, node);
  return !std::isnan(own) &&
         (node.name.ends_with("Torch") || (is_close(own, dt, 1e-6) && !is_from_snntorch(node)));
}

const Convention* likely_writer(const Node& node, double dt) {
  if (is_from_rockpool(node, dt)) return &rockpool;
  if (node.name.size() > 1 && node.name[0] == '_' &&
      node.name.find_first_not_of("_0123456789") == std::string::npos)
    return &spikingjelly;
  if (!is_all_ones(node, "r")) {
    if (is_from_snntorch(node)) return &snntorch;
    return !is_leaky(node) && is_close(implied_dt(spikingjelly, node), dt) ? &spikingjelly : nullptr;
  }
  if (!is_leaky(node)) return node.type != "IF" ? nullptr : dt == 0 || dt == 1 ? &sinabs : &norse;
  if (node.has("tau_syn")) return is_all_ones(node, "w_in") ? &norse : nullptr;
  return first_of(node, "tau") >= 0.5 && (dt == 0 || dt == 1) ? &sinabs : &norse;
}

// Why the file's literal meaning with that rule is not what its likely tool computes; empty if it may be.
std::string difference_from_literal(const Node& node, const Convention* tool, const std::string& rule,
                                    const ImportOptions& options) {
  const double dt = *options.dt;
  if (tool == &rockpool) return "whose decay is exponential";
  if (tool == &snntorch && !is_close(dt, snntorch.dt)) return "whose files have a dt of 0.0001";
  if (tool == &norse && (rule.empty() || rule == "zero")) {
    if (has_scaled_taus(node, dt)) return "which writes each tau times dt";
    if (node.has("tau_syn")) return "which adds an input straight to the current";
    if (!is_leaky(node)) return "which, as Sinabs does, adds an input once in a step, whatever dt is";
  }
  if (tool == &sinabs && is_leaky(node) && (rule.empty() || rule == "sinabs" || rule == "subtract"))
    return "whose decay is exponential";
  if (tool == &sinabs && rule == "sinabs" && option_for(options.floors, node.name) == nullptr)
    return "whose v has no floor by default, where the rule 'sinabs' has one at -threshold (--floor sets it)";
  return "";
}

[[noreturn]] void refuse_open_choice(const Node& node, const Convention* tool, const std::string& cause) {
  refuse("{}: {}. Give {}, or give the tool's own output with --samples and --expected", node.place(), cause,
         tool != nullptr ? fmt::format("--from {}, or the tool that did write it", tool->name)
                         : "--from and the tool that wrote it, or --from nir for the literal meaning");
}

}  // namespace

std::span<const Convention> conventions() { return tools; }

const Convention& convention_named(std::string_view name) {
  const auto is_named = [&](const Convention& tool) {
    return std::ranges::equal(tool.name, name, [](char a, unsigned char b) { return a == std::tolower(b); });
  };
  if (const auto* found = std::ranges::find_if(tools, is_named); found != std::end(tools)) return *found;
  std::vector<std::string> known;
  for (const Convention& tool : tools) known.emplace_back(tool.name);
  refuse("there is no tool {}{}", quote(name), choices(known));
}

bool has_scaled_taus(const Node& node, double dt) {
  return is_leaky(node) && at_place(node.place(), [&] {
           return std::ranges::max(node.numbers(membrane_tau(node), true).values) < dt * (1 - 1e-6);
         });
}

// The tool writes r = tau / dt, and both as infinite for a beta of 1.
bool is_from_snntorch(const Node& node) {
  if (!is_leaky(node)) return false;
  const double r = first_of(node, "r");
  return std::isinf(r) || is_close(first_of(node, membrane_tau(node)) / r, snntorch.dt);
}

const Convention* likely_tool(const Graph& graph, double dt) {
  for (const Node& node : graph) {
    if (const Convention* tool = needs_convention(node) ? likely_writer(node, dt) : nullptr) return tool;
  }
  return nullptr;
}

double dt_for(const Convention& tool, const Graph& graph, std::optional<double> given) {
  if (tool.dt != 0) given = tool.dt;
  for (const Node& node : graph) {
    const double implied = needs_convention(node) ? implied_dt(tool, node) : 0;
    if (std::isnan(implied)) {
      const Convention* likely = likely_writer(node, given.value_or(0));
      refuse("{}: {} writes no such r; {}--from nir takes the file literally", node.place(), tool.title,
             likely != nullptr ? fmt::format("it looks to come from {}, and ", likely->title) : "");
    }
    if (implied == 0) continue;
    if (!given) given = std::stod(fmt::format("{:.5g}", implied));
    if (!is_close(*given, implied))
      refuse("{}: by its r, {} wrote it with a dt of {:.4g}, and not {:g}", node.place(), tool.title, implied,
             *given);
  }
  if (!given) refuse("dt is missing: a NIR file holds none, so give the time step of its training with --dt");
  return *given;
}

void require_literal_meaning(const Graph& graph, const ImportOptions& options) {
  if (!options.dt) {
    const Convention* tool = likely_tool(graph, 0);
    refuse("dt is missing: a NIR file holds none, so give the time step of its training with --dt{}",
           tool == nullptr ? ""
                           : fmt::format(". It looks to come from {}, so {} --from {}", tool->title,
                                         tool->dt != 0 ? "it is enough to give" : "also give", tool->name));
  }
  for (const Node& node : graph) {
    if (!needs_convention(node) || (node.type.ends_with("IF") && !can_fire(node))) continue;
    const Convention* tool = likely_writer(node, *options.dt);
    const std::string* rule = can_fire(node) ? option_for(options.resets, node.name) : nullptr;
    const std::string origin = tool != nullptr ? fmt::format("it looks to come from {}", tool->title) : "";
    if (const std::string difference =
            difference_from_literal(node, tool, rule != nullptr ? *rule : "", options);
        !difference.empty())
      refuse_open_choice(node, tool, fmt::format("{}, {}", origin, difference));
    if (can_fire(node) && rule == nullptr &&
        (options.resets.empty() || (tool != nullptr && tool->reset != "zero"))) {
      refuse_open_choice(
          node, tool,
          "a file does not say what a spike does to v" + (tool != nullptr ? ", and " + origin : ""));
    }
  }
}

}  // namespace ranvier::nir

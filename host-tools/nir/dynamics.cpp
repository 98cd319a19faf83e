// From a neuron's equations to one step of forward Euler, which needs what the file lacks: dt and a reset
// rule.
#include <algorithm>
#include <cmath>

#include "circuit.hpp"

namespace ranvier::nir {
namespace {

constexpr double snntorch_dt = 1e-4;
constexpr double float32_noise = 4e-7;

bool is_near(double a, double b, double tolerance) { return std::abs(a - b) <= tolerance * std::abs(b); }

// Files hold float32, so a gain that was meant to be 1 for every neuron comes out nearly so.
Values denoised(Values values) {
  for (const double common : {1.0, values[0]}) {
    if (std::ranges::all_of(values, [&](double value) { return is_near(value, common, float32_noise); }))
      return {common};
  }
  return values;
}

Values product(const Values& a, const Values& b) { return combined(a, b, std::multiplies{}); }

// snnTorch writes r = tau / dt, with a dt that is fixed.
bool is_from_snntorch(const Node& node) {
  const char* tau = node.has("tau_mem") ? "tau_mem" : "tau";
  if (node.role != Role::neuron || !node.has(tau) || !node.has("r")) return false;
  return at_place(node.place(), [&] {
    const double r = node.numbers("r", true).values[0];
    return std::isinf(r) || (r > 1 && is_near(node.numbers(tau, true).values[0] / r, snntorch_dt, 1e-3));
  });
}

// Sinabs' IF adds its input once in a step.
bool is_from_sinabs(const Node& node) {
  return node.type == "IF" && at_place(node.place(), [&] { return node.per_element("r") == Values{1}; });
}

struct Convention {
  const char* tool;
  bool (*wrote)(const Node&);
  double dt;
  const char* resets;
};

constexpr Convention conventions[] = {{"snnTorch", &is_from_snntorch, snntorch_dt,
                                       "'subtract-late', or 'snntorch-no-delay' without its reset_delay"},
                                      {"Sinabs", &is_from_sinabs, 1, "'sinabs'"}};

void check_rule(const std::string& rule) {
  const std::vector<std::string> rules{
      "zero", "zero-late", "subtract", "subtract-late", "snntorch-no-delay", "sinabs", "none"};
  if (std::ranges::count(rules, rule) == 0)
    refuse("there is no reset rule {}{}", quote(rule), choices(rules));
}

struct Leak {
  Values decay;
  Values gain;
};

// Of tau y' = factor x - y.
Leak leak_of(const Node& node, const std::string& tau_field, const std::string& factor_field, double dt,
             Report& report) {
  const Values tau = node.per_element(tau_field, true);
  const Values factor =
      factor_field == "w_in" && !node.has("w_in") ? Values{1} : node.per_element(factor_field, true);
  const double shortest = std::ranges::min(tau);
  if (shortest <= 0) refuse("its {} is {:g}, and must be above 0", tau_field, shortest);
  if (dt > 2 * shortest) {
    refuse("dt is {:g}, more than twice its {} of {:g}, so its steps would grow without bound", dt, tau_field,
           shortest);
  }
  if (dt > shortest * (1 + float32_noise)) {
    report.warnings.push_back(fmt::format("{}: dt is longer than its {} of {:g}, so each step overshoots",
                                          node.place(), tau_field, shortest));
  }
  // With a beta of 1, snnTorch writes both as infinite.
  const auto gain = [&](double time, double scale) {
    if (std::isinf(scale) && !std::isinf(time)) refuse("its {} is infinite", factor_field);
    return std::isinf(scale) ? dt / snntorch_dt : dt / time * scale;
  };
  return {denoised(combined({dt}, tau, std::divides{})), denoised(combined(tau, factor, gain))};
}

void add_threshold(Dynamics& dynamics, const Node& node, const ImportOptions& options, Report& report) {
  const std::string* rule = option_for(options.resets, node.name);
  dynamics.reset = rule != nullptr ? *rule : "zero";
  dynamics.threshold = node.per_element("v_threshold");
  if (dynamics.counts_spikes() && std::ranges::min(dynamics.threshold) <= 0) {
    refuse("the reset rule 'sinabs' needs a v_threshold above 0");
  }
  const Values v_reset = node.has("v_reset") ? node.per_element("v_reset") : Values{0};
  if (dynamics.reset.starts_with("zero")) {
    dynamics.v_reset = v_reset;
  } else if (largest_of(v_reset) != 0) {
    report.warnings.push_back(
        fmt::format("{}: the reset rule '{}' does not use its v_reset", node.place(), dynamics.reset));
  }
}

}  // namespace

void check_conventions(const Graph& graph, const ImportOptions& options, Report& report) {
  for (const auto& [name, rule] : options.resets) {
    check_rule(rule);
    if (!name.empty() && !find_node(graph, Role::neuron, name, "the reset rule").has("v_threshold")) {
      refuse("the reset rule: the node {} has nothing to reset", quote(name));
    }
  }
  if (options.dt && (!std::isfinite(*options.dt) || *options.dt <= 0))
    refuse("dt is {}, and must be above 0", *options.dt);
  for (const Convention& convention : conventions) {
    const auto node = std::ranges::find_if(graph, convention.wrote);
    if (node == graph.end()) continue;
    const std::string hint = fmt::format("{} looks to come from {}", node->place(), convention.tool);
    if (!options.dt)
      refuse("dt is missing: a NIR file holds none, so give it with --dt; {}, which needs {:g}", hint,
             convention.dt);
    if (!is_near(*options.dt, convention.dt, 1e-3)) {
      report.warnings.push_back(
          fmt::format("{}, which needs a dt of {:g}, and not {:g}", hint, convention.dt, *options.dt));
    }
    if (options.resets.empty() && node->has("v_threshold")) {
      report.warnings.push_back(fmt::format(
          "no reset rule was chosen, so it is 'zero'; but {}, whose default is {}", hint, convention.resets));
    }
  }
  if (!options.dt)
    refuse("dt is missing: a NIR file holds none, so give the time step of its training with --dt");
}

Dynamics dynamics_of(const Node& node, const ImportOptions& options, Report& report) {
  if (node.type == "Threshold") return {.threshold = node.per_element("threshold"), .reset = "none"};
  Dynamics dynamics;
  const bool has_current = node.type.starts_with("Cuba");
  if (node.type == "I" || node.type == "IF") {
    dynamics.gain = product(node.per_element("r"), {*options.dt});
    dynamics.decay = {0};
  } else {
    Leak membrane = leak_of(node, has_current ? "tau_mem" : "tau", "r", *options.dt, report);
    dynamics.drift = product(membrane.decay, node.per_element("v_leak"));
    dynamics.gain = std::move(membrane.gain);
    dynamics.decay = std::move(membrane.decay);
  }
  if (has_current) {
    Leak synapse = leak_of(node, "tau_syn", "w_in", *options.dt, report);
    dynamics.gain = product(dynamics.gain, synapse.gain);
    dynamics.current_decay = std::move(synapse.decay);
  }
  if (node.type.ends_with("IF")) add_threshold(dynamics, node, options, report);
  return dynamics;
}

}  // namespace ranvier::nir

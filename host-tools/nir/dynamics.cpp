#include "dynamics.hpp"

#include <algorithm>
#include <cmath>

namespace ranvier::nir {
namespace {

constexpr double float32_noise = 4e-7;

// Files hold float32, so a gain that was meant to be 1 for every neuron comes out nearly so.
Values denoised(Values values) {
  for (const double common : {1.0, values[0]}) {
    const auto is_common = [&](double value) {
      return std::abs(value - common) <= float32_noise * std::abs(common);
    };
    if (std::ranges::all_of(values, is_common)) return {common};
  }
  return values;
}

Values product(const Values& a, const Values& b) { return combined(a, b, std::multiplies{}); }

Values field_or(const Node& node, const std::string& field, Values usual) {
  return node.has(field) ? node.per_element(field) : std::move(usual);
}

void check_rule(const std::string& rule) {
  const std::vector<std::string> rules{"zero",          "zero-late",         "zero-next", "subtract",
                                       "subtract-late", "snntorch-no-delay", "sinabs",    "none"};
  if (std::ranges::count(rules, rule) == 0)
    refuse("there is no reset rule {}{}", quote(rule), choices(rules));
}

class Stepper {
 public:
  Stepper(const Node& node, const Reading& reading, Report& report)
      : node_(node),
        tool_(*reading.tool),
        dt_(reading.dt),
        settings_(reading.nodes.at(node.name)),
        report_(report) {}

  Dynamics run() {
    Dynamics dynamics;
    const bool has_threshold = node_.type.ends_with("IF");
    if (node_.type == "I" || node_.type == "IF") {
      dynamics.gain = product(node_.per_element("r"), {tool_.integrates_per_step ? 1 : dt_});
      dynamics.decay = {0};
    } else {
      Gain gain = has_threshold ? tool_.firing_gain : tool_.leaky_gain;
      if (settings_.norm_input) gain = *settings_.norm_input ? Gain::lost_fraction : Gain::one;
      std::tie(dynamics.decay, dynamics.gain) = leak(membrane_tau(node_), "r", gain);
      dynamics.drift = product(dynamics.decay, node_.per_element("v_leak"));
    }
    if (node_.type.starts_with("Cuba")) {
      auto [decay, gain] = leak("tau_syn", "w_in", tool_.current_gain);
      dynamics.gain = product(dynamics.gain, gain);
      dynamics.current_decay = std::move(decay);
    }
    dynamics.v_start = field_or(node_, std::string(tool_.starts_at), {0});
    if (has_threshold) add_threshold(dynamics);
    return dynamics;
  }

 private:
  // The fraction that y loses in a step, and the gain of x, in tau y' = factor x - y.
  [[nodiscard]] std::pair<Values, Values> leak(const std::string& tau_field, const std::string& factor_field,
                                               Gain gain) const {
    Values tau = node_.per_element(tau_field, true);
    if (tool_.may_scale_taus && has_scaled_taus(node_, dt_)) tau = product(tau, {1 / dt_});
    const bool clamps = tool_.clamps_decay || is_from_snntorch(node_);
    const double shortest = std::ranges::min(tau);
    if (shortest <= 0 && !clamps) refuse("its {} is {:g}, and must be above 0", tau_field, shortest);
    if (!clamps && !tool_.is_exponential) check_step(tau_field, shortest);
    // Euler's steps would grow without bound for a tau below dt / 2.
    const auto is_exact = [&](double time) { return tool_.is_exponential || (!clamps && dt_ > 2 * time); };
    const auto lost = [&](double step, double time) {
      return is_exact(time) ? -std::expm1(-step / time)
             : clamps       ? std::clamp(step / time, 0.0, 1.0)
                            : step / time;
    };
    const auto written = [&](double time, double factor) {
      if (std::isinf(factor) && !std::isinf(time)) refuse("its {} is infinite", factor_field);
      return std::isinf(factor) ? 1 : (is_exact(time) ? lost(dt_, time) : dt_ / time) * factor;
    };
    const Values decay = denoised(combined({dt_}, tau, lost));
    switch (gain) {
      case Gain::one: return {decay, {1}};
      case Gain::lost_fraction: return {decay, decay};
      case Gain::kept_fraction: return {decay, combined({1}, decay, std::minus{})};
      default:
        const bool is_implied = factor_field == "w_in" && !node_.has("w_in");
        return {decay, denoised(combined(tau, is_implied ? Values{1} : node_.per_element(factor_field, true),
                                         written))};
    }
  }

  void check_step(const std::string& field, double shortest) const {
    if (dt_ > 2 * shortest && tool_.name != "nir") {
      refuse("dt is {:g}, more than twice its {} of {:g}, so {}'s steps would grow without bound", dt_, field,
             shortest, tool_.title);
    }
    if (dt_ <= shortest * (1 + float32_noise) || tool_.name != "nir") return;
    report_.warnings.push_back(
        fmt::format("{}: dt is longer than its {} of {:g}, so {}", node_.place(), field, shortest,
                    dt_ > 2 * shortest ? "where that is below dt / 2 its step is the exact one"
                                       : "each step overshoots"));
  }

  void add_threshold(Dynamics& dynamics) const {
    dynamics.threshold = node_.per_element("v_threshold", true);
    dynamics.reset = settings_.reset;
    dynamics.most_spikes = settings_.most_spikes;
    dynamics.fires_at_threshold = tool_.fires_at_threshold;
    dynamics.shows_v = settings_.shows_v;
    if (settings_.reset == "sinabs") {
      dynamics.reset = "subtract";
      dynamics.floor = product(dynamics.threshold, {-1});
    }
    if (settings_.floor) dynamics.floor = std::isinf(*settings_.floor) ? Values{} : Values{*settings_.floor};
    const Values v_reset = field_or(node_, "v_reset", {0});
    if (dynamics.reset.starts_with("zero")) {
      dynamics.v_reset = v_reset;
    } else if (largest_of(v_reset) != 0) {
      report_.warnings.push_back(
          fmt::format("{}: the reset rule '{}' does not use its v_reset", node_.place(), settings_.reset));
    }
  }

  const Node& node_;
  const Convention& tool_;
  double dt_;
  const NodeSettings& settings_;
  Report& report_;
};

// A front end that has read a live model gives the step itself.
Dynamics given_step(const Node& node) {
  Dynamics dynamics{.gain = field_or(node, "gain", {1}),
                    .current_decay = field_or(node, "current_decay", {}),
                    .decay = field_or(node, "decay", {0}),
                    .drift = field_or(node, "drift", {0}),
                    .v_start = field_or(node, "v_start", {0})};
  if (!node.has("v_threshold")) return dynamics;
  const bool has_rule = node.has("reset") && node.fields.at("reset").texts.size() == 1;
  dynamics.reset = has_rule ? node.fields.at("reset").texts[0] : "zero";
  check_rule(dynamics.reset);
  dynamics.threshold = node.per_element("v_threshold", true);
  if (dynamics.reset.starts_with("zero")) dynamics.v_reset = field_or(node, "v_reset", {0});
  dynamics.floor = field_or(node, "v_floor", {});
  dynamics.most_spikes = node.has("most_spikes") ? node.integers("most_spikes", 0, 1 << 16)[0] : 1;
  dynamics.fires_at_threshold = field_or(node, "fires_at_threshold", {0})[0] != 0;
  dynamics.shows_v = field_or(node, "shows_v", {0})[0] != 0;
  return dynamics;
}

// No one sees the v of a neuron that cannot fire, so it may stay at 0 below some finite threshold.
void silence_infinite_thresholds(Dynamics& dynamics) {
  const Values is_finite = combined(dynamics.threshold, {HUGE_VAL}, std::less{});
  if (is_finite == Values{1}) return;
  if (dynamics.shows_v) refuse("its v is an output, so its v_threshold must be finite");
  const auto kept = [](double value, double is_kept) { return is_kept != 0 ? value : 0; };
  for (Values* values :
       {&dynamics.gain, &dynamics.drift, &dynamics.v_start, &dynamics.threshold, &dynamics.floor}) {
    if (!values->empty()) *values = combined(*values, is_finite, kept);
  }
  const double usual = largest_of(dynamics.threshold) != 0 ? largest_of(dynamics.threshold) : 1;
  dynamics.threshold = combined(dynamics.threshold, is_finite,
                                [&](double value, double is_kept) { return is_kept != 0 ? value : usual; });
}

void check_counts(const Dynamics& dynamics) {
  if (!dynamics.counts_spikes()) return;
  if (std::ranges::min(dynamics.threshold) <= 0)
    refuse("several spikes in a step need a v_threshold above 0");
  if (dynamics.reset != "zero" && dynamics.reset != "subtract" && dynamics.reset != "none")
    refuse("the reset rule '{}' allows only one spike in a step", dynamics.reset);
}

}  // namespace

bool is_output_layer(const Circuit& circuit, const std::string& node) {
  return std::ranges::any_of(circuit.outputs, [&](const Output& output) {
    return output.is_output_node && circuit.layers[output.layer].node == node;
  });
}

void check_settings(const Graph& graph, const ImportOptions& options) {
  const auto check_names = [&](const auto& option, const char* what) {
    for (const auto& [name, value] : option) {
      if (!name.empty() && !find_node(graph, Role::neuron, name, what).has("v_threshold"))
        refuse("{}: the node {} does not fire", what, quote(name));
    }
  };
  check_names(options.resets, "the reset rule");
  check_names(options.floors, "the floor");
  check_names(options.most_spikes, "the most spikes");
  check_names(options.membrane_outputs, "the membrane output");
  for (const auto& [name, rule] : options.resets) check_rule(rule);
  for (const auto& [name, floor] : options.floors) {
    if (!(floor < HUGE_VAL)) refuse("a floor of {} is not possible", floor);
  }
  for (const auto& [name, most] : options.most_spikes) {
    if (most < 0 || most > 1 << 16) refuse("the most spikes in a step are {}, outside 0..65536", most);
  }
  for (const auto& [name, is_normed] : options.norm_inputs) {
    if (!name.empty()) find_node(graph, Role::neuron, name, "norm_input");
  }
  if (options.dt && (!std::isfinite(*options.dt) || *options.dt <= 0))
    refuse("dt is {}, and must be above 0", *options.dt);
}

Reading reading_of(const Convention& tool, const Graph& graph, const Circuit& circuit,
                   const ImportOptions& options) {
  if (!options.norm_inputs.empty() && !tool.has_norm_input) refuse("norm_input is a setting of Sinabs alone");
  Reading reading{&tool, dt_for(tool, graph, options.dt)};
  for (const Node& node : graph) {
    if (!needs_convention(node)) continue;
    const auto take = [&](const auto& option, auto& setting) {
      if (const auto* given = option_for(option, node.name)) setting = *given;
    };
    NodeSettings& settings = reading.nodes[node.name] = {std::string(tool.reset), tool.most_spikes};
    take(options.resets, settings.reset);
    if (settings.reset == "sinabs") settings.most_spikes = 0;
    take(options.most_spikes, settings.most_spikes);
    take(options.floors, settings.floor);
    take(options.norm_inputs, settings.norm_input);
    if (is_output_layer(circuit, node.name) || options.membrane_outputs.contains(node.name))
      take(options.membrane_outputs, settings.shows_v);
  }
  return reading;
}

void apply_reading(const Reading& reading, const Graph& graph, Circuit& circuit, Report& report) {
  for (Layer& layer : circuit.layers) {
    if (layer.kind != Layer::Kind::neuron) continue;
    const Node& node = *std::ranges::lower_bound(graph, layer.node, {}, &Node::name);
    at_place(node.place(), [&] {
      if (needs_convention(node)) {
        layer.dynamics = Stepper(node, reading, report).run();
      } else if (node.type == "Threshold") {
        layer.dynamics = {.threshold = node.per_element("threshold", true), .reset = "none"};
      } else {
        layer.dynamics = given_step(node);
      }
      if (layer.dynamics.shows_v && !is_output_layer(circuit, node.name))
        refuse("no Output comes straight from it, so its v cannot be one");
      if (!layer.dynamics.fires()) return;
      silence_infinite_thresholds(layer.dynamics);
      check_counts(layer.dynamics);
    });
  }
}

}  // namespace ranvier::nir

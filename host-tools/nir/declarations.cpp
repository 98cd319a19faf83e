#include "declarations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "names.hpp"

namespace ranvier::nir {
namespace {

// A dot would start a member's name, and --input cuts at the first '='.
constexpr std::string_view not_in_objects = ".=";
constexpr std::string_view not_in_probes = "/\\";

Tensor list_of(std::vector<int> values) { return {{values.size()}, std::move(values)}; }
Tensor list_of(const Extents& extents) { return list_of(std::vector<int>(extents.begin(), extents.end())); }

int nearest(double value) { return static_cast<int>(std::lround(value)); }

// Names that need no change come first, so that they stay as they are.
void give_names(const std::vector<std::pair<const std::string*, std::string*>>& nodes,
                std::string_view forbidden, const char* what, Report& report) {
  Names names(forbidden);
  for (const bool is_allowed : {true, false}) {
    for (const auto& [node, name] : nodes) {
      if (names.allows(*node) != is_allowed) continue;
      *name = names.take(*node);
      if (*name != *node)
        report.notes.push_back(
            fmt::format("the {} of node {} is named {}", what, quote(*node), quote(*name)));
    }
  }
}

std::string firing_text(const Dynamics& dynamics) {
  std::vector<std::string> parts;
  if (dynamics.counts_spikes())
    parts.push_back(dynamics.most_spikes == 0 ? "several spikes"
                                              : fmt::format("up to {} spikes", dynamics.most_spikes));
  if (!dynamics.floor.empty()) parts.push_back(fmt::format("floor {:g}", std::ranges::min(dynamics.floor)));
  if (dynamics.shows_v) parts.emplace_back("v is the output");
  return fmt::format("{}", fmt::join(parts, ", "));
}

// Rounds weights, and keeps count of what that loses.
class Rounder {
 public:
  explicit Rounder(Report::Connection& record) : record_(record) {}

  int operator()(double weight) {
    const int rounded = nearest(weight * record_.scale);
    const double error = rounded / record_.scale - weight;
    record_.weights += weight != 0 ? 1 : 0;
    record_.zeroed += weight != 0 && rounded == 0 ? 1 : 0;
    record_.bits = std::max<int>(record_.bits, std::bit_width(static_cast<unsigned>(std::abs(rounded))) + 1);
    record_.largest_error = std::max(record_.largest_error, std::abs(error));
    squared_errors_ += error * error;
    squared_weights_ += weight * weight;
    return rounded;
  }

  [[nodiscard]] double relative_error() const {
    return squared_weights_ == 0 ? 0 : std::sqrt(squared_errors_ / squared_weights_);
  }

 private:
  Report::Connection& record_;
  double squared_errors_ = 0;
  double squared_weights_ = 0;
};

class Declarer {
 public:
  Declarer(const Circuit& circuit, const Scales& scales, Report& report)
      : circuit_(circuit), scales_(scales), report_(report) {}

  Network run() {
    for (const Layer& layer : circuit_.layers) names_.take(layer.name);
    for (const std::size_t index : circuit_.order) {
      const Layer& layer = circuit_.layers[index];
      if (layer.is_input()) {
        add_input(layer, scales_.layers[index]);
      } else {
        add_population(layer, scales_.layers[index]);
      }
      for (const std::size_t link : layer.incoming)
        at_place(layer.place(), [&] { add_connection(circuit_.links[link], scales_.links[link]); });
    }
    auto output = report_.ports.outputs.begin();
    auto probe = report_.ports.probes.begin();
    for (const Output& each : circuit_.outputs) add_probe(each, each.is_output_node ? *output++ : *probe++);
    return std::move(network_);
  }

 private:
  void add_input(const Layer& layer, const LayerScale& scale) {
    Port& port = *std::ranges::find(report_.ports.inputs, layer.name, &Port::name);
    port.scale = scale.payload;
    port.limit = static_cast<std::int64_t>(scale.payload_limit);
    Declaration& input = network_.inputs[layer.name] = {{"shape", list_of(layer.shape)}, {"graded", true}};
    input["limit"] = static_cast<int>(port.limit);
    if (circuit_.steps_per_row > 1) input["every"] = static_cast<int>(circuit_.steps_per_row);
    input.comment = fmt::format("{}. 1.0 is {:g}.", printable(layer.place()), port.scale);
  }

  void add_population(const Layer& layer, const LayerScale& scale) {
    const Dynamics& dynamics = layer.dynamics;
    Declaration& table =
        network_.populations[layer.name] = {{"model", "nir_neuron"}, {"shape", list_of(layer.shape)}};
    const auto shape_for = [&](const Values& values) { return values.size() == 1 ? Extents{} : layer.shape; };
    const auto set_reals = [&](const char* key, const Values& values) {
      table[key] = RealTensor{shape_for(values), values};
    };
    const auto set_levels = [&](const char* key, const Values& values) {
      Tensor levels{shape_for(values), {}};
      for (const double value : values) levels.values.push_back(nearest(value * scale.state));
      table[key] = std::move(levels);
    };
    const Values bias = combined(layer.bias, dynamics.gain, std::multiplies{});
    if (std::ranges::any_of(layer.incoming,
                            [&](std::size_t link) { return has_weights(circuit_.links[link]); })) {
      // As a float, a gain that was chosen to be a power of 2 is exactly that.
      set_reals("gain", combined(dynamics.gain, {scale.state / scale.sum},
                                 [](double a, double b) { return static_cast<float>(a * b); }));
    }
    if (!dynamics.current_decay.empty()) set_reals("current_decay", dynamics.current_decay);
    set_reals("decay", dynamics.decay);
    if (largest_of(bias) != 0) set_levels("bias", bias);
    if (largest_of(dynamics.drift) != 0) set_levels("drift", dynamics.drift);
    if (largest_of(dynamics.v_reset) != 0) set_levels("v_reset", dynamics.v_reset);
    if (largest_of(dynamics.v_start) != 0) set_levels("v_start", dynamics.v_start);
    if (dynamics.fires()) {
      if (dynamics.counts_spikes()) table["most_spikes"] = dynamics.most_spikes;
      if (dynamics.fires_at_threshold && !dynamics.counts_spikes()) table["fires_at_threshold"] = true;
      if (dynamics.reset == "zero" && !dynamics.counts_spikes() && dynamics.current_decay.empty())
        table["caps_input"] = true;
      // A run stops before v reaches a floor that lies outside its range.
      if (!dynamics.floor.empty() && largest_of(dynamics.floor) * scale.state < state_limit - 1)
        set_levels("v_floor", dynamics.floor);
      set_levels("threshold", dynamics.threshold);
      table["reset"] = dynamics.reset;
      warn_of_rough_thresholds(layer, scale);
    }
    const bool emits_v = layer.gives_v() && !layer.outgoing.empty();
    if (emits_v) table["payload_shift"] = std::ilogb(scale.state / scale.payload);
    if (emits_v || dynamics.counts_spikes()) table["payload_limit"] = nearest(scale.payload_limit);
    table["start"] = static_cast<int>(layer.depth + 1);
    if (circuit_.steps_per_row > 1) table["every"] = static_cast<int>(circuit_.steps_per_row);
    table.comment = fmt::format("{}. In v, 1.0 is {:.9g}.", printable(layer.place()), scale.state);
    report_.layers.push_back({layer.name, layer.node, layer.type, layer.shape, dynamics.reset, layer.depth,
                              scale.state, state_limit / scale.state, firing_text(dynamics)});
  }

  void warn_of_rough_thresholds(const Layer& layer, const LayerScale& scale) {
    constexpr double fewest_units = 512;
    const auto is_rough = [&](double threshold) {
      return threshold != 0 && std::abs(threshold) * scale.state < fewest_units;
    };
    if (const auto count = std::ranges::count_if(layer.dynamics.threshold, is_rough); count != 0) {
      report_.warnings.push_back(
          fmt::format("{}: v counts in steps of {:.3g}, which is rough for {} of its thresholds",
                      layer.place(), 1 / scale.state, count));
    }
  }

  static bool has_weights(const Link& link) {
    return std::ranges::any_of(link.parts,
                               [](const Part& part) { return largest_of(weights_of(part.map)) != 0; });
  }

  void declare_kernel(Declaration& table, const Link& link, const Kernel& kernel, Rounder& round) const {
    const Axis& y = kernel.axes[0];
    const Axis& x = kernel.axes[1];
    const auto extents = [](auto... sizes) { return Extents{static_cast<std::uint64_t>(sizes)...}; };
    const auto set_pair = [&](const char* key, std::int64_t height, std::int64_t width, std::int64_t usual) {
      if (height != usual || width != usual) table[key] = {static_cast<int>(height), static_cast<int>(width)};
    };
    Tensor weights{extents(kernel.outputs, kernel.group_inputs(), y.taps, x.taps), {}};
    for (const double weight : kernel.weights) weights.values.push_back(round(weight));
    table["type"] = "conv2d";
    table["weights"] = std::move(weights);
    set_pair("stride", y.stride, x.stride, 1);
    set_pair("padding", y.padding, x.padding, 0);
    set_pair("dilation", y.dilation, x.dilation, 1);
    const auto end_of = [](const Axis& axis) {
      return (axis.target - 1) * axis.stride + axis.span() - axis.source - axis.padding;
    };
    const auto is_even = [&](const Axis& axis) {
      return axis.padding >= end_of(axis) && axis.padding < end_of(axis) + axis.stride;
    };
    if (!is_even(y) || !is_even(x)) set_pair("padding_end", end_of(y), end_of(x), INT64_MIN);
    if (kernel.groups != 1) table["groups"] = static_cast<int>(kernel.groups);
    const Extents from = extents(kernel.inputs, y.source, x.source);
    const Extents to = extents(kernel.outputs, y.target, x.target);
    if (from != circuit_.layers[link.from].shape) table["from_shape"] = list_of(from);
    if (to != circuit_.layers[link.to].shape) table["to_shape"] = list_of(to);
  }

  // Returns the storage form. A synapse takes about twice as many bits in a list as in a matrix.
  const char* declare_synapses(Declaration& table, const Link& link, Rounder& round) const {
    std::vector<int> pre, post, weights, delays;
    for (const Part& part : link.parts) {
      const Matrix matrix = unrolled(part.map);
      for (std::size_t source = 0; source + 1 < matrix.starts.size(); ++source)
        pre.resize(post.size() + matrix.starts[source + 1], static_cast<int>(source));
      post.insert(post.end(), matrix.targets.begin(), matrix.targets.end());
      for (const double weight : matrix.weights) weights.push_back(round(weight));
      delays.resize(post.size(), static_cast<int>(circuit_.delay_of(link, part)));
    }
    table["type"] = "linear";
    const Extents shape{target_count(link.parts[0].map), source_count(link.parts[0].map)};
    if (link.parts.size() == 1 && 2 * weights.size() >= shape[0] * shape[1]) {
      Tensor matrix{shape, std::vector<int>(shape[0] * shape[1])};
      for (std::size_t i = 0; i < weights.size(); ++i)
        matrix.values[post[i] * shape[1] + pre[i]] = weights[i];
      table["weights"] = std::move(matrix);
      return "matrix";
    }
    table["pre"] = list_of(std::move(pre));
    table["post"] = list_of(std::move(post));
    table["weights"] = list_of(std::move(weights));
    if (link.parts.size() > 1) table["delays"] = list_of(std::move(delays));
    return "list";
  }

  void add_connection(const Link& link, const LinkScale& scale) {
    const Layer& from = circuit_.layers[link.from];
    const Layer& to = circuit_.layers[link.to];
    if (!has_weights(link)) {
      report_.notes.push_back(fmt::format("{}: all its weights from {} are 0, so they need no connection",
                                          to.place(), quote(from.node)));
      return;
    }
    Report::Connection record{.name = names_.take(from.name + "_to_" + to.name),
                              .nodes = link.nodes,
                              .form = "kernel",
                              .scale = scale.weight,
                              .is_recurrent = link.is_recurrent};
    Declaration& table = network_.connections[record.name] = {
        {"from", from.name}, {"to", to.name}, {"weight_bits", report_.weight_bits}};
    for (const Part& part : link.parts)
      record.longest_delay = std::max(record.longest_delay, circuit_.delay_of(link, part));
    if (record.longest_delay != 0) table["delays"] = static_cast<int>(record.longest_delay);
    if (scale.exponent != 0) table["weight_exp"] = scale.exponent;
    Rounder round(record);
    if (const auto* kernel = std::get_if<Kernel>(&link.parts[0].map)) {
      declare_kernel(table, link, *kernel, round);
    } else {
      record.form = declare_synapses(table, link, round);
    }
    record.relative_error = round.relative_error();
    const std::string nodes =
        link.nodes.empty() ? "A plain edge" : fmt::format("Fused from {}", fmt::join(link.nodes, ", "));
    table.comment = fmt::format("{}. A weight of 1.0 is {:.9g}.", printable(nodes), scale.weight);
    if (record.relative_error > 0.05) {
      report_.warnings.push_back(
          fmt::format("connection {}: rounding changes its weights by {:.0f}%, and makes {} of {} zero",
                      quote(record.name), 100 * record.relative_error, record.zeroed, record.weights));
    }
    report_.connections.push_back(std::move(record));
  }

  void add_probe(const Output& output, Port& port) {
    const Layer& layer = circuit_.layers[output.layer];
    if (layer.records_v()) port.scale = scales_.layers[output.layer].state;
    Declaration& probe = network_.probes[port.name] = {{"target", probe_target(layer)}};
    probe.comment =
        fmt::format("node {}. 1.0 is {:.9g}, and row {} + {}i answers the input's row i.",
                    printable(quote(output.node)), port.scale, port.latency,
                    circuit_.steps_per_row == 1 ? "" : fmt::format("{} ", circuit_.steps_per_row));
  }

  const Circuit& circuit_;
  const Scales& scales_;
  Report& report_;
  Network network_;
  Names names_{not_in_objects};
};

}  // namespace

Ports name_layers(Circuit& circuit, Report& report) {
  std::vector<std::pair<const std::string*, std::string*>> nodes;
  nodes.reserve(circuit.layers.size());
  for (Layer& layer : circuit.layers) nodes.emplace_back(&layer.node, &layer.name);
  give_names(nodes, not_in_objects, "layer", report);

  Ports ports{.steps_per_row = circuit.steps_per_row};
  for (const Layer& layer : circuit.layers) {
    if (layer.is_input()) ports.inputs.push_back({layer.name, layer.node, layer.shape});
  }
  for (const Output& output : circuit.outputs) {
    const Layer& layer = circuit.layers[output.layer];
    (output.is_output_node ? ports.outputs : ports.probes)
        .push_back({.node = output.node, .shape = layer.shape, .latency = layer.depth});
  }
  nodes.clear();
  for (std::vector<Port>* list : {&ports.outputs, &ports.probes}) {
    for (Port& port : *list) nodes.emplace_back(&port.node, &port.name);
  }
  give_names(nodes, not_in_probes, "probe", report);
  return ports;
}

Network declare(const Circuit& circuit, const Scales& scales, Report& report) {
  return Declarer(circuit, scales, report).run();
}

}  // namespace ranvier::nir

// Declares the populations and connections that netx builds of a model's blocks. Shapes keep the file's order
// of [channels, height, width], which Lava reverses.
#include "lava_network.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <set>

#include "support/text.hpp"

namespace ranvier::nir::lava {
namespace {

using std::uint64_t;
using Kind = Neuron::Kind;

constexpr double decay_unit = 4096;
constexpr int weight_unit = 64;       // the weight, bias or threshold that stands for 1.0
constexpr int payload_exponent = 12;  // netx's spike_exp and state_exp, which are 6 each
constexpr int highest_state = (1 << 23) - 1;
constexpr int highest_lif_threshold = (1 << 17) - 1;
constexpr const char* input_name = "input";

Tensor tensor_of(const Extents& extents) { return {{extents.size()}, {extents.begin(), extents.end()}}; }
Tensor tensor_of(const Convolution::Pair& pair) { return {{2}, {pair[0], pair[1]}}; }

template <class T>
BasicTensor<T> by_neuron(const Values& values, const Extents& shape, double factor = 1) {
  BasicTensor<T> tensor{values.size() == 1 ? Extents{} : shape, {}};
  for (const double value : values) tensor.values.push_back(static_cast<T>(value * factor));
  return tensor;
}

std::string name_of(const Block& block) { return "layer" + block.number; }

// lava-dl gives a layer whose v is the output a threshold that v cannot pass, or only as it saturates.
bool gives_v(const Block& block) {
  return block.kind == Block::Kind::average || block.neuron.kind == Kind::sigma ||
         (block.neuron.kind == Kind::cuba &&
          std::ranges::min(block.neuron.threshold) >= highest_lif_threshold);
}

// The largest input with which no neuron's sum passes 32 bits.
std::int64_t largest_safe_payload(const Tensor& weights) {
  const std::size_t run = weights.values.size() / weights.shape[0];
  std::vector<std::int64_t> sums(weights.shape[0], 1);
  for (std::size_t i = 0; i < weights.values.size(); ++i) sums[i / run] += std::abs(weights.values[i]);
  return std::clamp<std::int64_t>(INT32_MAX / std::ranges::max(sums), 1, highest_state);
}

// For each neuron, the v that one step of its bias brings to 0; nothing if there is none within 24 bits.
std::optional<Values> start_that_cancels_bias(const Neuron& neuron) {
  const double kept = decay_unit - neuron.voltage_decay[0];
  Values start;
  for (const double bias : neuron.bias) {
    if (kept == 0 && bias > neuron.threshold[0]) return std::nullopt;
    const double size = kept == 0 ? 0 : std::ceil(std::abs(bias) * weight_unit * decay_unit / kept);
    if (size > highest_state) return std::nullopt;
    start.push_back(std::copysign(size, -bias));
  }
  return start;
}

class ModelDeclarer {
 public:
  ModelDeclarer(const Model& model, const ImportOptions& options, Report& report)
      : model_(model),
        options_(options),
        report_(report),
        starts_late_(model.blocks[0].kind == Block::Kind::input) {}

  Network run() {
    network_.overflow = Overflow::wrap;
    report_.notes.emplace_back("the integers are the file's own, and sums wrap or saturate as in Lava");
    add_input();
    const Block* source = nullptr;
    for (const Block& block : model_.blocks) {
      ++depth_;
      add_population(block, source);
      add_connections(block, source);
      if (source != nullptr && block.kind != Block::Kind::average &&
          (source->neuron.kind == Kind::sigma_delta) != takes_payloads(block)) {
        report_.warnings.push_back(block.place() +
                                   ": it mixes sigma-delta neurons with others, whose spikes "
                                   "Lava gives another scale than training does");
      }
      source = &block;
    }
    report_.ports.outputs.push_back(add_probe("output", model_.blocks.size() - 1));
    for (const std::string& wanted : options_.probes) add_further_probe(wanted);
    return std::move(network_);
  }

 private:
  static bool takes_payloads(const Block& block) {
    return block.neuron.kind == Kind::sigma_delta || block.neuron.kind == Kind::sigma;
  }

  void add_input() {
    const Block& first = model_.blocks[0];
    Port port{.name = input_name, .node = input_name, .shape = model_.input_shape, .limit = highest_state};
    const bool is_scale_given = !options_.input_scales.empty();
    if (starts_late_) {
      port.scale = std::abs(first.weights.values[0]);
      port.limit = highest_state >> (takes_payloads(first) ? payload_exponent : 6);
    } else if (takes_payloads(first)) {
      port.scale = 1 << payload_exponent;
    } else if (!is_scale_given) {
      input_is_binary_ = true;
      report_.notes.emplace_back(
          "any input other than 0 is one spike, as in Lava; with --input-scale 1 it multiplies the weights");
    } else if (options_.input_scales.begin()->second != 1) {
      refuse("its first layer counts spikes, so the input's scale can only be 1");
    }
    if (!starts_late_ && !input_is_binary_) port.limit = largest_safe_payload(first.weights);
    if (is_scale_given) port.scale = options_.input_scales.begin()->second;
    Declaration& table = network_.inputs[port.name] = {{"shape", tensor_of(port.shape)}, {"graded", true}};
    table["limit"] = static_cast<int>(port.limit);
    table.comment = fmt::format("1.0 is {:g}.", port.scale);
    report_.ports.inputs.push_back(std::move(port));
  }

  void add_population(const Block& block, const Block* source) {
    Declaration& table = network_.populations[name_of(block)] = {{"shape", tensor_of(block.shape)}};
    Report::Layer layer{.name = name_of(block), .node = block.number, .shape = block.shape, .depth = depth_};
    layer.scale = weight_unit * weight_unit;
    if (block.kind == Block::Kind::average) {
      table["model"] = "nir_neuron";
      table["decay"] = 1.0;
      layer.scale = payload_of(*source) * static_cast<double>(group_size(block, *source));
    } else if (block.neuron.kind == Kind::cuba) {
      if (!try_declare_lif(table, block)) declare_wide_lif(table, block);
      layer.reset = "zero";
    } else if (takes_payloads(block)) {
      declare_sigma_delta(table, block);
      layer.reset = "subtract";
      layer.scale *= weight_unit;
    } else {
      declare_resonator(table, block.neuron);
      layer.reset = block.neuron.kind == Kind::rf ? "none" : "zero";
    }
    if (gives_v(block) && &block == &model_.blocks.back()) layer.reset.clear();
    layer.type = block.type + ", " + std::get<std::string>(table["model"].value);
    layer.range = highest_state / layer.scale;
    table.comment =
        fmt::format("{}, of type {}. In its state, 1.0 is {:g}.", block.place(), block.type, layer.scale);
    report_.layers.push_back(std::move(layer));
  }

  bool try_declare_lif(Declaration& table, const Block& block) const {
    const Neuron& neuron = block.neuron;
    if (neuron.threshold.size() + neuron.current_decay.size() + neuron.voltage_decay.size() != 3 ||
        neuron.current_decay[0] == 0 || neuron.threshold[0] > highest_lif_threshold ||
        largest_of(neuron.bias) > 4095) {
      return false;
    }
    if (largest_of(neuron.bias) != 0) {
      if (starts_late_) {
        const std::optional<Values> start = start_that_cancels_bias(neuron);
        if (!start) return false;
        table["v"] = by_neuron<int>(*start, block.shape);
      }
      table["bias_mant"] = by_neuron<int>(neuron.bias, block.shape);
      table["bias_exp"] = 6;
    }
    table["model"] = "lif";
    table["du"] = static_cast<int>(neuron.current_decay[0]) - 1;
    table["dv"] = static_cast<int>(neuron.voltage_decay[0]);
    table["vth"] = static_cast<int>(neuron.threshold[0]);
    return true;
  }

  // A neuron with `lif`'s arithmetic, for settings that `lif` cannot hold.
  void declare_wide_lif(Declaration& table, const Block& block) {
    const Neuron& neuron = block.neuron;
    table["model"] = "nir_neuron";
    table["gain"] = double{weight_unit};
    table["current_decay"] = by_neuron<double>(neuron.current_decay, block.shape, 1 / decay_unit);
    table["decay"] = by_neuron<double>(neuron.voltage_decay, block.shape, 1 / decay_unit);
    if (largest_of(neuron.bias) != 0) table["drift"] = by_neuron<int>(neuron.bias, block.shape, weight_unit);
    if (!gives_v(block)) table["threshold"] = by_neuron<int>(neuron.threshold, block.shape, weight_unit);
    if (starts_late_) table["start"] = 2;
    report_.notes.push_back(block.place() +
                            ": its settings do not fit 'lif', so it is a 'nir_neuron', which "
                            "computes the same while u and v fit Lava's 24 bits");
  }

  void declare_sigma_delta(Declaration& table, const Block& block) {
    const Neuron& neuron = block.neuron;
    table["model"] = "sigma_delta";
    table["vth"] = neuron.threshold[0];
    table["spike_exp"] = table["state_exp"] = payload_exponent / 2;
    if (neuron.kind == Kind::sigma || block.kind == Block::Kind::input) table["act_mode"] = "unit";
    if (largest_of(neuron.bias) == 0) return;
    if (starts_late_ && !rests_after_its_biases()) {
      add_late_bias(block);
    } else {
      table["bias"] = by_neuron<double>(neuron.bias, block.shape);
    }
  }

  // A chain of sigma-delta layers has passed its biases on before the first row arrives, so one more step
  // before that row changes nothing.
  [[nodiscard]] bool rests_after_its_biases() const {
    return std::ranges::all_of(model_.blocks, [](const Block& block) {
      return (takes_payloads(block) || block.kind == Block::Kind::average) &&
             block.recurrent_weights.values.empty() && std::ranges::max(block.delays.values) == 0 &&
             (block.kind != Block::Kind::input || largest_of(block.neuron.bias) == 0);
    });
  }

  // The neuron `start` emits a single 1 in the first step, which brings the bias to sigma in the second.
  void add_late_bias(const Block& block) {
    if (!network_.populations.contains("start")) {
      network_.populations["start"] = {{"model", "sigma_delta"}, {"shape", {1}}, {"vth", 1}, {"bias", 1}};
      network_.populations["start"].comment = "It starts the biases in step 2, with the input block.";
      report_.layers.push_back(
          {.name = "start", .type = "sigma_delta", .shape = {1}, .range = highest_state});
    }
    Declaration table{{"type", "linear"}, {"weight_exp", payload_exponent}};
    table["weights"] = by_neuron<int>(block.neuron.bias, {size_of(block.shape), 1});
    connect(name_of(block) + "_bias", "start", name_of(block), std::move(table), {});
  }

  static void declare_resonator(Declaration& table, const Neuron& neuron) {
    const double sine = neuron.sine / decay_unit;
    const double cosine = neuron.cosine / decay_unit;
    table["model"] = neuron.kind == Kind::rf ? "rf" : "rf_iz";
    table["period"] = 1 / (std::atan2(sine, cosine) / 2 / std::numbers::pi);
    table["alpha"] = std::max(0.0, 1 - std::sqrt(sine * sine + cosine * cosine));
    table["vth"] = neuron.threshold[0];
    table["state_exp"] = 6;
    table["decay_bits"] = 12;
  }

  static double payload_of(const Block& block) { return takes_payloads(block) ? 1 << payload_exponent : 1; }
  static uint64_t group_size(const Block& average, const Block& source) {
    return size_of(source.shape) / average.shape[0];
  }

  // Without `nodes`, it only passes values on.
  void connect(const std::string& name, const std::string& from, const std::string& to, Declaration table,
               std::vector<std::string> nodes) {
    Report::Connection record{.name = name, .nodes = std::move(nodes), .is_recurrent = from == to};
    record.form = table.settings.contains("pre")      ? "list"
                  : table.settings.contains("groups") ? "kernel"
                                                      : "matrix";
    record.scale = record.nodes.empty() ? 1 : weight_unit;
    for (const int weight : std::get<Tensor>(table["weights"].value).values) {
      record.weights += weight != 0 ? 1 : 0;
      record.bits = std::max<int>(record.bits,
                                  std::bit_width(static_cast<unsigned>(weight < 0 ? ~weight : weight)) + 1);
    }
    if (table.settings.contains("delays"))
      record.longest_delay = std::ranges::max(std::get<Tensor>(table["delays"].value).values);
    if (record.form == "kernel") table["weight_bits"] = std::max(record.bits, 8);
    if (from == input_name && input_is_binary_) table["spike_payloads"] = "ignore";
    table["from"] = from;
    table["to"] = to;
    network_.connections[name] = std::move(table);
    report_.connections.push_back(std::move(record));
  }

  void add_connections(const Block& block, const Block* source) {
    const std::string from = source != nullptr ? name_of(*source) : input_name;
    const std::string to = name_of(block);
    const std::string name = from + "_to_" + to;
    switch (block.kind) {
      case Block::Kind::input:
        connect(name, from, to, one_to_one(block, 0), {});
        // Lava's Delta takes values, and `sigma_delta` their changes.
        if (takes_payloads(block)) connect(name + "_before", from, to, one_to_one(block, 1), {});
        break;
      case Block::Kind::dense:
        connect(name, from, to, matrix(block.weights, block.delays), {block.number});
        if (!block.imaginary_weights.values.empty())
          connect(name + "_imag", from, to + ".a_imag_in", matrix(block.imaginary_weights, block.delays),
                  {block.number});
        if (!block.recurrent_weights.values.empty())
          connect(to + "_to_" + to, to, to, matrix(block.recurrent_weights, block.delays), {block.number});
        break;
      case Block::Kind::convolution: {
        const std::set<int> delays(block.delays.values.begin(), block.delays.values.end());
        for (const int delay : delays) {
          connect(delays.size() == 1 ? name : fmt::format("{}_delay{}", name, delay), from, to,
                  kernel(block, delay), {block.number});
        }
        break;
      }
      case Block::Kind::average: connect(name, from, to, sums(block, *source), {});
    }
  }

  // With a delay of 1 it takes the row before away again.
  static Declaration one_to_one(const Block& block, int delay) {
    const int sign = (block.weights.values[0] < 0) == (delay == 0) ? -1 : 1;
    Declaration table{{"type", "linear"}, {"weights", sign}, {"weight_bits", 2}, {"delays", delay}};
    Tensor indices{{size_of(block.shape)}, {}};
    for (uint64_t i = 0; i < indices.shape[0]; ++i) indices.values.push_back(static_cast<int>(i));
    table["pre"] = table["post"] = std::move(indices);
    if (takes_payloads(block)) table["weight_exp"] = payload_exponent;
    return table;
  }

  static Declaration matrix(const Tensor& weights, const Tensor& delays) {
    Declaration table{{"type", "dense"}, {"weights", weights}, {"sign_mode", "mixed"}};
    // Even weights lose nothing in Loihi's 8 bits. netx keeps odd ones too, by means of an exponent.
    if (std::ranges::all_of(weights.values, [](int weight) { return weight % 2 == 0; }))
      table["loihi_rounding"] = true;
    if (std::ranges::max(delays.values) != 0) table["delays"] = delays;
    return table;
  }

  // A kernel has one delay, so it holds only the channels with that one.
  static Declaration kernel(const Block& block, int delay) {
    const Convolution& geometry = block.convolution;
    Tensor weights = block.weights;
    const std::size_t run = weights.values.size() / block.delays.values.size();
    for (std::size_t i = 0; i < weights.values.size(); ++i) {
      if (block.delays.values[i / run] != delay) weights.values[i] = 0;
    }
    Declaration table{{"type", "conv2d"},
                      {"stride", tensor_of(geometry.stride)},
                      {"padding", tensor_of(geometry.padding)},
                      {"dilation", tensor_of(geometry.dilation)},
                      {"groups", geometry.groups}};
    table["weights"] = std::move(weights);
    if (geometry.padding_end != geometry.padding) table["padding_end"] = tensor_of(geometry.padding_end);
    if (delay != 0) table["delays"] = delay;
    return table;
  }

  static Declaration sums(const Block& block, const Block& source) {
    Tensor pre{{size_of(source.shape)}, {}};
    Tensor post = pre;
    const uint64_t group = group_size(block, source);
    for (uint64_t i = 0; i < pre.shape[0]; ++i) {
      pre.values.push_back(static_cast<int>(i));
      post.values.push_back(static_cast<int>(i / group));
    }
    return {{"type", "linear"},
            {"weights", 1},
            {"weight_bits", 2},
            {"pre", std::move(pre)},
            {"post", std::move(post)}};
  }

  Port add_probe(const std::string& name, std::size_t index) {
    const Block& block = model_.blocks[index];
    Port port{
        .name = name, .node = name, .shape = block.shape, .scale = payload_of(block), .latency = index + 1};
    const char* member = "spikes";
    if (gives_v(block)) {
      member = block.neuron.kind == Kind::sigma ? "sigma" : "v";
      port.scale = std::ranges::find(report_.layers, name_of(block), &Report::Layer::name)->scale;
    }
    if (gives_v(block) && block.kind == Block::Kind::dense && block.neuron.kind == Kind::cuba &&
        (largest_of(block.neuron.current_decay) == 0 || largest_of(block.neuron.voltage_decay) == 0)) {
      report_.notes.push_back(fmt::format(
          "the probe {} records a v that adds up all rows so far, as in Lava; --readout last gives the total",
          quote(name)));
    }
    Declaration& table = network_.probes[name] = {{"target", name_of(block) + '.' + member}};
    table.comment = fmt::format("{}. 1.0 is {:g}, and row {} + i answers the input's row i.", block.place(),
                                port.scale, port.latency);
    return port;
  }

  void add_further_probe(const std::string& wanted) {
    std::vector<std::string> known;
    for (const Block& block : model_.blocks) {
      known.push_back(name_of(block));
      if (wanted != known.back() && wanted != block.number) continue;
      if (!network_.probes.contains(known.back()))
        report_.ports.probes.push_back(add_probe(known.back(), known.size() - 1));
      return;
    }
    refuse("there is no layer {} to probe{}", quote(wanted), suggestion(wanted, known));
  }

  const Model& model_;
  const ImportOptions& options_;
  Report& report_;
  // In Lava an input block takes a row in the step that gives it. Here a connection brings it a step later,
  // so every bias has to start a step late too.
  const bool starts_late_;
  bool input_is_binary_ = false;
  uint64_t depth_ = 0;
  Network network_;
};

}  // namespace

Network declare_model(const Model& model, const ImportOptions& options, Report& report) {
  return ModelDeclarer(model, options, report).run();
}

}  // namespace ranvier::nir::lava

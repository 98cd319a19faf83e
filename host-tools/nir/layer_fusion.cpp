// Layer fusion: merges the nodes that hold no state into links, since a population for each would add a step.
#include <algorithm>
#include <cmath>
#include <set>

#include "circuit.hpp"

namespace ranvier::nir {
namespace {

using Kind = Layer::Kind;

constexpr double most_masked = 1 << 27;

struct Term {
  void pass_through(const Map& map, const Node& node) {
    Map whole = compose(part.map, map);
    if (std::holds_alternative<Matrix>(whole))
      inner = inner ? kernel_of(*inner, map) : kernel_of(part.map, map);
    part.map = std::move(whole);
    nodes.push_back(node.name);
  }

  std::size_t layer = 0;
  Part part;
  std::vector<std::string> nodes;
  std::optional<Kernel> inner;  // that equals an unrolled map away from its borders
};

// What a node gives: the sum of its terms and a bias.
struct Signal {
  std::vector<Term> terms;
  Values bias{0};
};

void add_names(std::vector<std::string>& names, const std::vector<std::string>& others) {
  for (const std::string& name : others) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
}

void add_term(Signal& signal, Term term) {
  for (Term& other : signal.terms) {
    if (other.layer == term.layer && other.part.lag == term.part.lag &&
        try_add(other.part.map, term.part.map)) {
      return add_names(other.nodes, term.nodes);
    }
  }
  signal.terms.push_back(std::move(term));
}

// One for each channel, or for each element.
Values bias_of(const Node& node) {
  if (node.type != "Affine" && !node.has("bias")) return {0};
  const RealTensor& given = node.numbers("bias");
  if (node.role == Role::linear) return node.per_element("bias");
  if (given.values.size() != 1 && given.values.size() != node.shape[0]) {
    refuse("its bias has shape {}, which does not fit its {} outputs", list_text(given.shape), node.shape[0]);
  }
  Values bias(size_of(node.shape));
  for (std::size_t i = 0; i < bias.size(); ++i) bias[i] = at(given.values, i / (bias.size() / node.shape[0]));
  return condensed(std::move(bias));
}

// Leading axes of a weight hold a stack of matrices, each with inputs and outputs of its own.
Matrix matrix_of(const Node& node) {
  const Values& weights = node.numbers("weight").values;
  const std::uint64_t outputs = node.shape.back();
  const std::uint64_t stack = size_of(node.shape) / outputs;
  if (stack == 1) return Matrix::of(weights, outputs);
  const auto length = static_cast<std::ptrdiff_t>(weights.size() / stack);
  Matrix whole{stack * outputs};
  for (std::uint64_t i = 0; i < stack; ++i) {
    const auto first = weights.begin() + static_cast<std::ptrdiff_t>(i) * length;
    const Matrix one = Matrix::of({first, first + length}, outputs);
    for (const std::uint64_t end : std::span(one.starts).subspan(1))
      whole.starts.push_back(whole.weights.size() + end);
    for (const std::uint32_t target : one.targets) whole.targets.push_back(target + i * outputs);
    whole.weights.insert(whole.weights.end(), one.weights.begin(), one.weights.end());
  }
  return whole;
}

Signal mapped(Signal signal, const Map& map, const Node& node) {
  for (Term& term : signal.terms) term.pass_through(map, node);
  Values passed(target_count(map));
  for (std::uint64_t i = 0; i < source_count(map); ++i) {
    if (at(signal.bias, i) != 0) add_reach(map, i, at(signal.bias, i), passed.data());
  }
  signal.bias = combined(passed, bias_of(node), std::plus{});
  return signal;
}

class LayerFusion {
 public:
  LayerFusion(const Graph& graph, const ImportOptions& options, Report& report)
      : graph_(graph), options_(options), report_(report) {}

  Circuit run() {
    for (std::size_t i = 0; i < graph_.size(); ++i) {
      const Node& node = graph_[i];
      if (node.role == Role::input) add_layer(i, Kind::input);
      if (node.role == Role::neuron) add_layer(i, Kind::neuron);
    }
    for (std::size_t i = 0; i < graph_.size(); ++i) {
      if (graph_[i].role == Role::neuron) connect(layers_.at(i), input_of(i));
      if (graph_[i].role == Role::output) add_output(i);
    }
    for (const std::string& name : std::set(options_.probes.begin(), options_.probes.end())) {
      const auto node =
          static_cast<std::size_t>(&find_node(graph_, Role::neuron, name, "the probe") - graph_.data());
      circuit_.outputs.push_back({name, layers_.at(node), false});
    }
    for (std::size_t i = 0; i < graph_.size(); ++i) {
      if (layers_.contains(i) || signals_.contains(i)) continue;
      report_.warnings.push_back(graph_[i].place() + ": it leads to no neuron or Output, and is left out");
    }
    return std::move(circuit_);
  }

 private:
  std::size_t add_layer(std::size_t node, Kind kind) {
    circuit_.layers.push_back({kind, graph_[node].name, graph_[node].type, graph_[node].shape});
    return layers_[node] = circuit_.layers.size() - 1;
  }

  [[nodiscard]] Signal own_signal(std::size_t layer) const {
    return {{Term{layer, {0, Diagonal{size_of(circuit_.layers[layer].shape)}}}}};
  }

  Signal input_of(std::size_t node) {
    Signal sum;
    for (const std::size_t source : graph_[node].from) {
      Signal signal = output_of(source);
      at_place(graph_[node].place(), [&] {
        for (Term& term : signal.terms) add_term(sum, std::move(term));
      });
      sum.bias = combined(sum.bias, signal.bias, std::plus{});
    }
    return sum;
  }

  Signal output_of(std::size_t node) {
    if (signals_.contains(node)) return signals_.at(node);
    if (!layers_.contains(node) && !open_.insert(node).second) {
      add_layer(node, Kind::relay);
      report_.notes.push_back(graph_[node].place() +
                              ": its loop has no neuron, so a population holds its value");
    }
    if (layers_.contains(node)) return own_signal(layers_.at(node));
    Signal input = input_of(node);
    Signal signal = at_place(graph_[node].place(), [&] { return through(graph_[node], std::move(input)); });
    if (!layers_.contains(node)) return signals_[node] = std::move(signal);
    connect(layers_.at(node), std::move(signal));
    return own_signal(layers_.at(node));
  }

  Signal through(const Node& node, Signal signal) {
    switch (node.role) {
      case Role::scale:
        return mapped(std::move(signal), Diagonal{size_of(node.shape), node.per_element("scale")}, node);
      case Role::linear: return mapped(std::move(signal), matrix_of(node), node);
      case Role::conv:
      case Role::pool: return convolved(std::move(signal), node);
      case Role::delay: return delayed(std::move(signal), node);
      default: return signal;
    }
  }

  Signal convolved(Signal signal, const Node& node) {
    signal = mapped(std::move(signal), node.kernel, node);
    if (std::ranges::any_of(signal.terms, [](const Term& term) {
          return !std::holds_alternative<Kernel>(term.part.map) && !term.inner;
        })) {
      report_.notes.push_back(node.place() +
                              ": no single kernel equals it and the nodes before it, so it is unrolled");
    }
    return signal;
  }

  Values lags_of(const Node& node) {
    if (report_.dt == 0) refuse("its delay needs the time step of the training, so give it with --dt");
    Values lags = node.per_element("delay");
    double largest_error = 0;
    for (double& lag : lags) {
      const double rows = lag / report_.dt;
      if (rows < 0 || std::round(rows) > longest_delay) {
        refuse("its delay of {:g} is {:g} steps of dt, outside 0..{}", lag, rows, longest_delay);
      }
      lag = std::round(rows);
      largest_error = std::max(largest_error, std::abs(rows - lag));
    }
    if (largest_error > 1e-3) {
      report_.warnings.push_back(fmt::format(
          "{}: its delay is rounded to whole steps, by up to {:.3g} of one", node.place(), largest_error));
    }
    return lags;
  }

  Signal delayed(Signal signal, const Node& node) {
    const Values lags = lags_of(node);
    const std::set distinct(lags.begin(), lags.end());
    const std::uint64_t size = size_of(node.shape);
    if (largest_of(signal.bias) != 0 && largest_of(lags) != 0) {
      signal.bias.resize(size, signal.bias[0]);
      signal.terms.push_back({constant(), {0, Matrix::of(signal.bias, size)}});
      signal.bias = {0};
    }
    if (1.0 * distinct.size() * signal.terms.size() * lags.size() > most_masked) {
      refuse("its {} different delays for {} elements are past the limit of {:.0f} in all", distinct.size(),
             size, most_masked);
    }
    Signal later{{}, signal.bias};
    for (const double lag : distinct) {
      const Map mask = Diagonal{size, combined(lags, {lag}, std::equal_to{})};
      for (Term term : signal.terms) {
        term.part.lag += static_cast<std::uint64_t>(lag);
        term.pass_through(mask, node);
        add_term(later, std::move(term));
      }
    }
    return later;
  }

  std::size_t constant() {
    auto& layers = circuit_.layers;
    const auto found = std::ranges::find(layers, Kind::constant, &Layer::kind);
    if (found != layers.end()) return found - layers.begin();
    layers.push_back(
        {Kind::constant, "constant", "for delayed biases", {1}, {.threshold = {0.5}, .reset = "none"}, {1}});
    return layers.size() - 1;
  }

  // A large map takes far less memory as a shared kernel and a list of what differs at its borders.
  void split_borders(const Layer& layer, std::vector<Term>& terms) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      Term& term = terms[i];
      if (!term.inner) continue;
      Matrix borders = difference(term.part.map, *term.inner);
      const bool is_smaller =
          borders.weights.size() + term.inner->weights.size() < weights_of(term.part.map).size();
      report_.notes.push_back(fmt::format("{}: no single kernel equals the nodes from {}, so {}",
                                          layer.place(), quote(circuit_.layers[term.layer].node),
                                          is_smaller ? "a list corrects its borders" : "they are unrolled"));
      if (!is_smaller) continue;
      term.part.map = std::move(*term.inner);
      terms.push_back({term.layer, {term.part.lag, std::move(borders)}, term.nodes});
    }
  }

  void connect(std::size_t layer, Signal signal) {
    split_borders(circuit_.layers[layer], signal.terms);
    circuit_.layers[layer].bias = std::move(signal.bias);
    std::map<std::size_t, std::size_t> shared;  // by source, the link of all that is not a kernel
    for (Term& term : signal.terms) {
      std::size_t link = circuit_.links.size();
      if (!std::holds_alternative<Kernel>(term.part.map))
        link = shared.try_emplace(term.layer, link).first->second;
      if (link == circuit_.links.size()) {
        circuit_.links.push_back({term.layer, layer});
        circuit_.layers[term.layer].outgoing.push_back(link);
        circuit_.layers[layer].incoming.push_back(link);
      }
      circuit_.links[link].parts.push_back(std::move(term.part));
      add_names(circuit_.links[link].nodes, term.nodes);
    }
  }

  // The layer that a signal merely repeats, if it can take the Output's shape and be recorded in its place.
  [[nodiscard]] std::optional<std::size_t> repeated_layer(const Signal& signal, const Extents& shape) const {
    if (signal.terms.size() != 1 || largest_of(signal.bias) != 0) return std::nullopt;
    const Term& term = signal.terms[0];
    const Layer& layer = circuit_.layers[term.layer];
    const bool is_fixed =
        layer.shape != shape && std::ranges::count(circuit_.outputs, term.layer, &Output::layer) != 0;
    if (term.part.lag != 0 || !is_identity(term.part.map) || layer.is_input() || is_fixed)
      return std::nullopt;
    return term.layer;
  }

  void add_output(std::size_t index) {
    const Node& node = graph_[index];
    Signal signal = output_of(index);
    std::optional<std::size_t> layer = repeated_layer(signal, node.shape);
    if (!layer) {
      connect(*(layer = add_layer(index, Kind::relay)), std::move(signal));
      report_.notes.push_back(node.place() +
                              ": it does not come straight from a neuron, so a population holds its value");
    }
    circuit_.layers[*layer].shape = node.shape;
    circuit_.outputs.push_back({node.name, *layer});
  }

  const Graph& graph_;
  const ImportOptions& options_;
  Report& report_;
  Circuit circuit_;
  // The members below are indexed by node.
  std::map<std::size_t, std::size_t> layers_;
  std::map<std::size_t, Signal> signals_;
  std::set<std::size_t> open_;
};

}  // namespace

Circuit fuse_layers(const Graph& graph, const ImportOptions& options, Report& report) {
  return LayerFusion(graph, options, report).run();
}

}  // namespace ranvier::nir

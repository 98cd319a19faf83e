#include "graph.hpp"

#include <algorithm>

#include "names.hpp"
#include "support/numbers.hpp"

namespace ranvier::nir {
namespace {

constexpr std::size_t most_nodes = 4096;
constexpr std::size_t most_edges = 65536;

struct Primitive {
  std::string_view type;
  Role role;
  std::string_view fields;  // each between spaces
};

constexpr std::string_view conv_fields = " weight bias stride padding dilation groups input_shape ";
constexpr Primitive primitives[] = {
    {"Input", Role::input, " shape "},
    {"Output", Role::output, " shape "},
    {"Linear", Role::linear, " weight "},
    {"Affine", Role::linear, " weight bias "},
    {"Scale", Role::scale, " scale "},
    {"Conv1d", Role::conv, conv_fields},
    {"Conv2d", Role::conv, conv_fields},
    {"SumPool2d", Role::pool, " kernel_size stride padding "},
    {"AvgPool2d", Role::pool, " kernel_size stride padding "},
    {"Flatten", Role::flatten, " start_dim end_dim "},
    {"Delay", Role::delay, " delay "},
    {"Threshold", Role::neuron, " threshold "},
    {"I", Role::neuron, " r "},
    {"LI", Role::neuron, " tau r v_leak "},
    {"CubaLI", Role::neuron, " tau_syn tau_mem r v_leak w_in "},
    {"IF", Role::neuron, " r v_threshold v_reset "},
    {"LIF", Role::neuron, " tau r v_leak v_threshold v_reset "},
    {"CubaLIF", Role::neuron, " tau_syn tau_mem r v_leak w_in v_threshold v_reset "},
    // Not NIR's: the Dynamics of circuit.hpp, as a front end that reads a live model gives it.
    {"StepNeuron", Role::neuron,
     " gain current_decay decay drift v_start v_threshold v_reset v_floor reset most_spikes "
     "fires_at_threshold shows_v "},
};

const Primitive& primitive_of(const std::string& type) {
  std::vector<std::string> known{"NIRGraph"};
  for (const Primitive& primitive : primitives) {
    if (primitive.type == type) return primitive;
    if (primitive.type != "StepNeuron") known.emplace_back(primitive.type);
  }
  refuse("its type {} is not supported{}", quote(type), choices(known));
}

std::string type_of(const Item& item) {
  const auto type = item.members.find("type");
  if (type == item.members.end() || type->second.texts.size() != 1) refuse("it has no type");
  return type->second.texts[0];
}

class Opener {
 public:
  explicit Opener(Report& report) : report_(report) {}

  Graph run(Item& top) {
    open(top, "");
    Graph graph;
    std::map<std::string, std::size_t> numbers;
    for (auto& [name, node] : nodes_) {
      numbers[name] = graph.size();
      graph.push_back(std::move(node));
    }
    std::ranges::sort(edges_);
    for (const auto& [from, to] : edges_) {
      if (graph[numbers[to]].role == Role::input)
        refuse("the edge from {} ends in the Input {}", quote(from), quote(to));
      graph[numbers[from]].to.push_back(numbers[to]);
      graph[numbers[to]].from.push_back(numbers[from]);
    }
    return graph;
  }

 private:
  struct Doors {
    std::vector<std::string> inputs, outputs;
  };

  Doors open(Item& graph, const std::string& prefix) {
    Doors doors;
    for (auto& [own_name, item] : graph.members["nodes"].members) {
      const std::string name = prefix + own_name;
      const std::string type = at_place("node " + quote(name), [&, &item = item] { return type_of(item); });
      if (nodes_.contains(name) || nested_.contains(name)) refuse("two nodes have the name {}", quote(name));
      if (type == "NIRGraph") {
        nested_[name] = open(item, name + '.');
        continue;
      }
      add_node(name, type, item, !prefix.empty());
      if (type == "Input") doors.inputs.push_back(name);
      if (type == "Output") doors.outputs.push_back(name);
    }
    add_edges(graph, prefix);
    return doors;
  }

  void add_node(const std::string& name, const std::string& type, Item& item, bool is_nested) {
    if (nodes_.size() == most_nodes) refuse("it has more than {} nodes", most_nodes);
    const Primitive primitive = at_place("node " + quote(name), [&] { return primitive_of(type); });
    const bool is_port = primitive.role == Role::input || primitive.role == Role::output;
    Node& node = nodes_[name] = {name, type, is_nested && is_port ? Role::nested_port : primitive.role};
    for (auto& [field, value] : item.members) {
      if (field == "type" || field == "metadata" || field == "output_type") continue;
      if (field == "input_type" || primitive.fields.find(' ' + field + ' ') != std::string_view::npos) {
        node.fields[field] = std::move(value);
      } else {
        report_.warnings.push_back(
            fmt::format("{}: its field {} is unknown, and has no effect", node.place(), quote(field)));
      }
    }
  }

  void add_edges(Item& graph, const std::string& prefix) {
    const std::string place =
        prefix.empty() ? "the graph" : "node " + quote(prefix.substr(0, prefix.size() - 1));
    const Item& edges = graph.members["edges"];
    const Extents& shape = edges.numbers.shape;
    const bool is_empty =
        edges.kind != RecordHead::Kind::other && edges.texts.empty() && edges.numbers.values.empty();
    if (!is_empty && (shape.size() != 2 || shape[1] != 2 || edges.texts.size() != 2 * shape[0])) {
      refuse("{}: its edges are not pairs of names", place);
    }
    for (std::size_t i = 0; i < edges.texts.size(); i += 2) {
      if (edges_.size() == most_edges) refuse("it has more than {} edges", most_edges);
      const std::string from = prefix + edges.texts[i];
      const std::string to = prefix + edges.texts[i + 1];
      edges_.push_back(at_place(fmt::format("the edge from {} to {}", quote(from), quote(to)),
                                [&] { return std::pair(end_of(from, true), end_of(to, false)); }));
    }
  }

  [[nodiscard]] std::string end_of(const std::string& name, bool is_source) const {
    if (nodes_.contains(name)) return name;
    if (!nested_.contains(name)) {
      std::vector<std::string> known;
      known.reserve(nodes_.size());
      for (const auto& [other, node] : nodes_) known.push_back(printable(other));
      refuse("there is no node {}{}", quote(name), suggestion(name, known));
    }
    const std::vector<std::string>& doors = is_source ? nested_.at(name).outputs : nested_.at(name).inputs;
    if (doors.size() != 1) {
      refuse("the graph {} has {} {} nodes, so the edge must name one of its nodes", quote(name),
             doors.size(), is_source ? "Output" : "Input");
    }
    return doors[0];
  }

  Report& report_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Doors> nested_;
  std::vector<std::pair<std::string, std::string>> edges_;
};

// As numpy broadcasts; but any array of the right size will do, since its shape is checked elsewhere.
Values broadcast(const RealTensor& array, const Extents& shape) {
  Values values(size_of(shape));
  if (array.values.size() == values.size()) return array.values;
  const Extents own = without_leading_ones(array.shape, 0);
  if (own.size() > shape.size() || !std::equal(own.rbegin(), own.rend(), shape.rbegin(),
                                               [](auto a, auto b) { return a == 1 || a == b; })) {
    refuse("its shape is {}, which does not fit the node's input of shape {}", list_text(array.shape),
           list_text(shape));
  }
  for (std::uint64_t i = 0; i < values.size(); ++i) {
    std::uint64_t at = 0;
    for (std::uint64_t back = 1, rest = i, pitch = 1; back <= own.size(); ++back) {
      at += rest % own[own.size() - back] * pitch;
      pitch *= own[own.size() - back];
      rest /= shape[shape.size() - back];
    }
    values[i] = array.values[at];
  }
  return values;
}

}  // namespace

const RealTensor& Node::numbers(const std::string& field, bool may_be_infinite) const {
  if (!has(field)) refuse("it has no field '{}'", field);
  const RealTensor& array = fields.at(field).numbers;
  if (array.values.empty()) refuse("its field '{}' holds no numbers", field);
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    if (std::isfinite(array.values[i]) || (may_be_infinite && array.values[i] > 0)) continue;
    refuse("{}: {} is {}, which is not a finite number", field, element_text(array.shape, i),
           array.values[i]);
  }
  return array;
}

std::vector<int> Node::integers(const std::string& field, int min, int max) const {
  const RealTensor& array = numbers(field);
  return at_place(field, [&] {
    require_range(array, min, max);
    return convert_tensor<int>(array).values;
  });
}

Values Node::per_element(const std::string& field, bool may_be_infinite) const {
  const RealTensor& array = numbers(field, may_be_infinite);
  if (array.values.size() == 1) return {array.values[0]};
  return condensed(at_place(field, [&] { return broadcast(array, shape); }));
}

Graph read_graph(Item root, Report& report) {
  if (!root.members.contains("node"))
    refuse("it is an HDF5 file, but has no group 'node', as a NIR file has");
  Item& top = root.members["node"];
  if (const std::string type = at_place("its top node", [&] { return type_of(top); }); type != "NIRGraph") {
    refuse("it holds a single {} node, and no graph with an Input and an Output", quote(type));
  }
  Graph graph = Opener(report).run(top);
  for (const auto& [role, type] : {std::pair(Role::input, "Input"), std::pair(Role::output, "Output")}) {
    if (std::ranges::count(graph, role, &Node::role) == 0) refuse("the graph has no {} node", type);
  }
  return graph;
}

const Node& find_node(const Graph& graph, Role role, const std::string& name, std::string_view option) {
  std::vector<std::string> known;
  for (const Node& node : graph) {
    if (node.role == role && node.name == name) return node;
    if (node.role == role) known.push_back(printable(node.name));
  }
  refuse("{}: there is no {} node {}{}", option, role == Role::input ? "Input" : "neuron", quote(name),
         suggestion(name, known));
}

}  // namespace ranvier::nir

// A NIR graph as its file has it, with nested graphs flattened and every node's shape known.
#pragma once

#include <ranvier/nir.hpp>

#include "hdf5_file.hpp"
#include "maps.hpp"
#include "support/text.hpp"

namespace ranvier::nir {

// `nested_port` is an Input or Output of a nested graph.
enum class Role : std::uint8_t {
  input,
  output,
  nested_port,
  flatten,
  scale,
  delay,
  linear,
  conv,
  pool,
  neuron
};

struct Node {
  [[nodiscard]] bool has(const std::string& field) const { return fields.contains(field); }
  // These accessors refuse a field that is absent or of the wrong kind.
  [[nodiscard]] const RealTensor& numbers(const std::string& field, bool may_be_infinite = false) const;
  [[nodiscard]] std::vector<int> integers(const std::string& field, int min, int max) const;
  // A value for each element of the node's shape, or one if they are all the same.
  [[nodiscard]] Values per_element(const std::string& field, bool may_be_infinite = false) const;

  [[nodiscard]] std::string place() const { return fmt::format("node {} ({})", quote(name), type); }

  std::string name;  // a nested node's follows its graph's, after a dot
  std::string type;
  Role role = Role::nested_port;
  std::map<std::string, Item> fields;
  std::vector<std::size_t> from;  // a repeated edge is repeated here
  std::vector<std::size_t> to;
  Extents shape;  // of what it gives, without a batch axis
  Kernel kernel;  // of a convolution or a pool
};

// Nodes are in order of name.
using Graph = std::vector<Node>;

Graph read_graph(Item root, Report& report);
void infer_shapes(Graph& graph, const ImportOptions& options, Report& report);

// Refuses an option's name that none of the nodes with that role has.
const Node& find_node(const Graph& graph, Role role, const std::string& name, std::string_view option);

// What an option gives for a name, or else for the empty name; null if neither.
template <class T>
const T* option_for(const std::map<std::string, T>& option, const std::string& name) {
  const auto found = option.find(option.contains(name) ? name : "");
  return found == option.end() ? nullptr : &found->second;
}

}  // namespace ranvier::nir

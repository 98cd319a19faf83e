// Sorts a network's operators topologically, and plans each one with the shapes of its operands.
#include "compiler/operator_graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/operator_plan.hpp"
#include "network/sections.hpp"

namespace ranvier::compiler {
namespace {

constexpr std::uint64_t max_words = std::uint64_t{1} << 32;

class OperatorSorter {
 public:
  OperatorSorter(const Network& network, const Plugins& plugins, std::vector<std::string>& warnings)
      : network_(network), plugins_(plugins), warnings_(warnings) {}

  OperatorGraph run() {
    graph_.seed = network_.seed;
    for (const auto& [name, declaration] : network_.inputs) {
      if (const Keys keys(network_, "inputs", name, declaration); keys.flag("real")) add_input(keys);
    }
    if (const std::size_t count = graph_.nodes.size() + network_.operators.size(); count > max_operators)
      refuse("{}: the network has {} operators and real inputs, and the limit is {}", network_.file.string(),
             count, max_operators);
    for (const auto& [name, declaration] : network_.operators) {
      if (network_.inputs.contains(name) || network_.populations.contains(name))
        keys_of(name).fail("", "an input or a population has the same name");
    }
    for (const auto& [name, declaration] : network_.operators) visit(name);
    return std::move(graph_);
  }

 private:
  [[nodiscard]] Keys keys_of(const std::string& name) const {
    const auto& [kept_name, declaration] = *network_.operators.find(name);
    return {network_, "operators", kept_name, declaration};
  }

  OperatorNode& add_node(const Keys& keys) {
    at_place(keys.place(), [&] { check_name(keys.name(), "."); });
    return graph_.nodes.emplace_back(
        OperatorNode{.name = keys.name(), .fields = {next_index(graph_.fields), 0}});
  }

  void add_input(const Keys& keys) {
    keys.allow_only({"shape", "graded", "real", "every", "format"});
    if (keys.text("format", "array", "array|events") == "events")
      keys.fail("format", "a real input takes rows, since only spikes can be listed as events");
    if (keys.flag("graded")) keys.fail("graded", "an input is graded or real, and not both");
    add_node(keys).every = keys.integer("every", 1, core::max_period, 1);
    graph_.add_field("out", keys.shape(), RANVIER_RESULT);
  }

  // Depth-first search with an explicit stack, since a long chain of operators would overflow the call stack.
  void visit(const std::string& first) {
    for (Names path{first}; !path.empty();) {
      const Keys keys = keys_of(path.back());
      const Names from = keys.names("from");
      const auto object_of = [](const std::string& operand) { return operand.substr(0, operand.find('.')); };
      const auto waiting = std::ranges::find_if(from, [&](const std::string& operand) {
        return network_.operators.contains(object_of(operand)) && graph_.find(object_of(operand)) == nullptr;
      });
      if (waiting == from.end()) {
        if (graph_.find(keys.name()) == nullptr) add_operator(keys, from);
        path.pop_back();
        continue;
      }
      path.push_back(object_of(*waiting));
      if (const auto start = std::ranges::find(path, path.back()); start + 1 != path.end())
        keys.fail("from", "these operators form a cycle, each reading the next: {}",
                  fmt::join(start, path.end(), ", "));
    }
  }

  [[nodiscard]] Extents shape_of_operand(const Keys& keys, const std::string& operand) const {
    const std::size_t dot = operand.find('.');
    const std::string object = operand.substr(0, dot);
    Names known;
    if (const OperatorNode* node = graph_.find(object)) {
      const std::string name = dot == std::string::npos ? "out" : operand.substr(dot + 1);
      for (const OperatorField& field : core::slice(std::span(graph_.fields), node->fields)) {
        if (!field.name.empty() && known.emplace_back(field.name) == name) return field.shape;
      }
      keys.fail("from", "{} has no field {}{}", quote(object), quote(name), suggestion(name, known));
    }
    for (const auto& [section, member] : std::span(network_sections).first(2)) {
      for (const auto& [name, declaration] : network_.*member) {
        if (known.emplace_back(name) != object) continue;
        if (dot != std::string::npos)
          keys.fail("from", "an operator reads only the spikes of {}; leave out {}", quote(object),
                    quote(operand.substr(dot)));
        return Keys(network_, section, name, declaration).shape();
      }
    }
    for (const auto& [name, declaration] : network_.operators) known.push_back(name);
    keys.fail("from", "the network has no input, population or operator {}{}", quote(object),
              suggestion(object, known));
  }

  void add_operator(const Keys& keys, const Names& from) {
    const std::string op = keys.text("op");
    const ranvier_model& model =
        *at_place(keys.place("op"), [&] { return &plugins_.find(RANVIER_OPERATOR, op); });
    std::vector<Extents> shapes(from.size());
    std::ranges::transform(from, shapes.begin(),
                           [&](const std::string& operand) { return shape_of_operand(keys, operand); });
    operators::Plan plan = operators::make_plan(model, keys, from, shapes, network_.seed);
    append(warnings_, plan.warnings);
    OperatorNode& node = add_node(keys);
    node.op = op;
    node.from = from;
    node.keys = std::move(plan.keys);
    node.emits = plan.emits;
    for (const operators::Buffer& buffer : plan.buffers) {
      if (operators::Plan::is_field(buffer)) graph_.add_field(buffer.name, buffer.shape, buffer.role);
      if (!buffer.is_read_only) words_ += buffer_size(buffer.shape);
    }
    if (words_ > max_words)
      keys.fail("", "with it the operators hold {} numbers, and the limit is {}", words_, max_words);
  }

  const Network& network_;
  const Plugins& plugins_;
  std::vector<std::string>& warnings_;
  OperatorGraph graph_;
  std::uint64_t words_ = 0;
};

}  // namespace

OperatorGraph declare_operators(const Network& network, const Plugins& plugins,
                                std::vector<std::string>& warnings) {
  return OperatorSorter(network, plugins, warnings).run();
}

}  // namespace ranvier::compiler

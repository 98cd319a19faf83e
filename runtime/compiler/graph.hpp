// A recorded program as a dataflow graph (SSA form): pure values, and a separate list of effects. Equal
// values share a node, constants are folded, and stores are forwarded to later loads, so every node reads the
// state as it was at the program's start.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "compiler/draft.hpp"

namespace ranvier::compiler {

struct Node {
  int op = RANVIER_OP_CONST;
  std::array<std::uint32_t, 3> operands{};
  std::int32_t imm = 0;

  friend auto operator<=>(const Node&, const Node&) = default;
};

class Graph {
 public:
  // Throws InputError if the code is malformed. `fields` are the connection's.
  Graph(std::span<const core::Instruction> code, std::uint32_t hook,
        std::span<const core::Variable> variables, std::span<const core::Field> fields);

  const Node& operator[](std::uint32_t node) const { return nodes_[node]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  // The stores and the emit, in an order that does not depend on how the plugin was compiled. Assertions
  // come last.
  [[nodiscard]] const std::vector<Node>& effects() const { return effects_; }

 private:
  struct Store {
    std::uint32_t element;
    std::uint32_t value;
  };

  std::uint32_t apply(const Node& node);
  void gather_effects();
  std::uint32_t intern(const Node& node);
  std::uint32_t constant(std::int32_t value) { return intern({RANVIER_OP_CONST, {}, value}); }
  std::uint32_t compute(int op, std::uint32_t a, std::uint32_t b, std::uint32_t c = 0, std::int32_t imm = 0);
  [[nodiscard]] bool is(std::uint32_t node, std::int32_t value) const;
  [[nodiscard]] bool is_surely_finite(std::uint32_t node) const;
  std::uint32_t clamped(std::int32_t variable, std::uint32_t element);
  std::uint32_t first_value(std::int32_t variable, std::uint32_t element);
  std::uint32_t load(std::int32_t variable, std::uint32_t element);
  void store(std::int32_t variable, std::uint32_t element, std::uint32_t value);
  std::uint32_t load_field(std::int32_t index);

  std::uint32_t hook_;
  std::span<const core::Variable> variables_;
  std::span<const core::Field> fields_;
  std::vector<Node> nodes_;
  std::map<Node, std::uint32_t> numbers_;
  std::map<std::int32_t, std::vector<Store>> stores_;
  std::map<std::int32_t, std::uint32_t> field_stores_;
  std::uint32_t emitted_ = core::none;
  std::vector<Node> reductions_;
  std::vector<Node> assertions_;
  std::vector<Node> effects_;
};

}  // namespace ranvier::compiler

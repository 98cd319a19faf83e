// Builds a program's dataflow graph, with value numbering, constant folding and store-to-load forwarding.
#include "compiler/graph.hpp"

#include "support/float_mode.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {

Graph::Graph(std::span<const core::Instruction> code, std::uint32_t hook,
             std::span<const core::Variable> variables, std::span<const core::Field> fields)
    : hook_(hook), variables_(variables), fields_(fields) {
  const DefaultFloatMode mode;  // for folding constants
  constant(0);                  // node 0, which unused operands point to
  std::vector<std::uint32_t> values;
  for (const core::Instruction& instruction : code) {
    if (!core::is_opcode(instruction.op)) {
      refuse("it uses opcode {}, which does not exist", instruction.op);
    }
    Node node{instruction.op, {}, instruction.imm};
    const std::array operands{instruction.a, instruction.b, instruction.c};
    for (int k = 0; k < core::operand_count(node.op); ++k) {
      if (operands[k] >= values.size() || values[operands[k]] == core::none) {
        refuse("instruction {} uses a value that is not computed before it in this hook", values.size());
      }
      node.operands[k] = values[operands[k]];
    }
    values.push_back(apply(node));
  }
  gather_effects();
}

std::uint32_t Graph::apply(const Node& node) {
  const auto [a, b, c] = node.operands;
  const auto index = static_cast<std::uint32_t>(node.imm);
  if (core::names_variable(node.op, hook_) && index >= variables_.size()) {
    refuse("a hook uses a variable that does not exist");
  }
  if (core::has_immediate(node.op, core::Immediate::field) && index >= fields_.size()) {
    refuse("a hook uses field {}, and there are {}", node.imm, fields_.size());
  }
  if (core::has_immediate(node.op, core::Immediate::shift) && index > core::max_product_shift) {
    refuse("a product is shifted by {}, outside 0..{}", node.imm, core::max_product_shift);
  }
  if (core::is_collective(node.op) && hook_ != RANVIER_UPDATE) {
    refuse("a collective stands outside a neuron's update");
  }
  if (node.op == RANVIER_OP_FIT && (nodes_[b].op != RANVIER_OP_CONST || nodes_[c].op != RANVIER_OP_CONST ||
                                    nodes_[b].imm > nodes_[c].imm)) {
    refuse("the bounds of a fit are not two constants in rising order");
  }

  switch (node.op) {
    case RANVIER_OP_CHECK_EXACT:
      if (!core::can_wrap(nodes_[a].op)) break;  // the operation was folded, so it cannot wrap
      [[fallthrough]];
    case RANVIER_OP_CHECK_RANGE:
    case RANVIER_OP_ASSUME_RANGE: assertions_.push_back(node); break;
    case RANVIER_OP_LOAD:
    case RANVIER_OP_LOADX: return load(node.imm, a);
    case RANVIER_OP_LOAD_FIELD: return load_field(node.imm);
    case RANVIER_OP_FINITE: return is_surely_finite(a) ? a : intern(node);
    case RANVIER_OP_CLOCK: return node.imm == 1 ? constant(0) : intern(node);
    case RANVIER_OP_STORE:
    case RANVIER_OP_STOREX: store(node.imm, b, a); break;
    case RANVIER_OP_STORE_FIELD: field_stores_[node.imm] = a; break;
    case RANVIER_OP_REDUCE_SUM:
    case RANVIER_OP_REDUCE_MIN:
    case RANVIER_OP_REDUCE_MAX: reductions_.push_back(node); break;
    case RANVIER_OP_EMIT:
      if (emitted_ != core::none && hook_ != RANVIER_TARGET_PASS) refuse("a hook emits more than once");
      emitted_ = emitted_ == core::none ? a : compute(RANVIER_OP_ADD, emitted_, a);
      break;
    default: return core::is_arithmetic(node.op) ? compute(node.op, a, b, c, node.imm) : intern(node);
  }
  return core::none;
}

void Graph::gather_effects() {
  for (const auto& [variable, stores] : stores_) {
    for (const auto [element, value] : stores) {
      if (stores.size() == 1 && value == first_value(variable, element)) continue;
      effects_.push_back(
          {is(element, 0) ? RANVIER_OP_STORE : RANVIER_OP_STOREX, {value, element, 0}, variable});
    }
  }
  for (const auto& [field, value] : field_stores_) {
    effects_.push_back({RANVIER_OP_STORE_FIELD, {value, 0, 0}, field});
  }
  append(effects_, reductions_);
  if (emitted_ == core::none && hook_ == RANVIER_UPDATE) emitted_ = constant(0);
  if (emitted_ != core::none) effects_.push_back({RANVIER_OP_EMIT, {emitted_, 0, 0}, 0});
  append(effects_, assertions_);
}

std::uint32_t Graph::intern(const Node& node) {
  const auto [found, is_new] = numbers_.try_emplace(node, next_index(nodes_));
  if (is_new) nodes_.push_back(node);
  return found->second;
}

bool Graph::is(std::uint32_t node, std::int32_t value) const {
  return nodes_[node].op == RANVIER_OP_CONST && nodes_[node].imm == value;
}

// A real variable or field was checked when it was stored.
bool Graph::is_surely_finite(std::uint32_t node) const {
  const auto [op, operands, imm] = nodes_[node];
  if (op == RANVIER_OP_CONST) return core::is_finite(imm);
  return op == RANVIER_OP_FINITE || op == RANVIER_OP_ITOF ||
         (op == RANVIER_OP_LOAD_FIELD && fields_[imm].is_real != 0) ||
         (core::loads_variable(op) && variables_[imm].is_real());
}

std::uint32_t Graph::compute(int op, std::uint32_t a, std::uint32_t b, std::uint32_t c, std::int32_t imm) {
  const auto is_constant = [&](std::uint32_t node) { return nodes_[node].op == RANVIER_OP_CONST; };
  if (is_constant(a) && is_constant(b) && is_constant(c)) {
    return constant(core::compute(op, nodes_[a].imm, nodes_[b].imm, nodes_[c].imm, imm));
  }
  switch (op) {
    case RANVIER_OP_SELECT:
      if (is_constant(a) || b == c) return is(a, 0) ? c : b;
      break;
    case RANVIER_OP_EQ:
      if (a == b) return constant(1);
      break;
    case RANVIER_OP_MUL:
      if (is(a, 1) || is(b, 1)) return is(a, 1) ? b : a;
      [[fallthrough]];
    case RANVIER_OP_AND:
      if (is(a, 0) || is(b, 0)) return constant(0);
      break;
    case RANVIER_OP_ADD:
    case RANVIER_OP_OR:
    case RANVIER_OP_XOR:
      if (is(a, 0)) return b;
      [[fallthrough]];
    case RANVIER_OP_SUB:
    case RANVIER_OP_SHL:
    case RANVIER_OP_SHR:
    case RANVIER_OP_SAR:
      if (is(b, 0)) return a;
      break;
    default: break;
  }
  return intern({op, {a, b, c}, core::has_immediate(op, core::Immediate::unused) ? 0 : imm});
}

std::uint32_t Graph::clamped(std::int32_t variable, std::uint32_t element) {
  const auto last = static_cast<std::int32_t>(variables_[variable].width - 1);
  if (last == 0) return constant(0);
  const std::uint32_t raised = compute(RANVIER_OP_MAX, element, constant(0));
  return compute(RANVIER_OP_MIN, raised, constant(last));
}

std::uint32_t Graph::first_value(std::int32_t variable, std::uint32_t element) {
  if (is(clamped(variable, element), 0)) return intern({RANVIER_OP_LOAD, {}, variable});
  return intern({RANVIER_OP_LOADX, {element, 0, 0}, variable});
}

std::uint32_t Graph::load(std::int32_t variable, std::uint32_t element) {
  std::uint32_t value = first_value(variable, element);
  for (const Store& earlier : stores_[variable]) {
    const std::uint32_t same =
        compute(RANVIER_OP_EQ, clamped(variable, element), clamped(variable, earlier.element));
    value = compute(RANVIER_OP_SELECT, same, earlier.value, value);
  }
  return value;
}

void Graph::store(std::int32_t variable, std::uint32_t element, std::uint32_t value) {
  const std::uint32_t at = clamped(variable, element);
  std::vector<Store>& stores = stores_[variable];
  std::erase_if(stores, [&](const Store& earlier) { return clamped(variable, earlier.element) == at; });
  stores.push_back({is(at, 0) ? at : element, value});
}

// A load that follows a store sees the stored value truncated to the field's bits.
std::uint32_t Graph::load_field(std::int32_t index) {
  const core::Field& field = fields_[index];
  if (field.width == 0) return constant(field.min);
  const auto stored = field_stores_.find(index);
  if (stored == field_stores_.end()) return intern({RANVIER_OP_LOAD_FIELD, {}, index});
  const auto shifted = [&](int op, std::uint32_t node, std::uint32_t count) {
    return compute(op, node, constant(static_cast<std::int32_t>(count)));
  };
  const std::uint32_t raised = shifted(RANVIER_OP_SHL, stored->second, 32 - field.width - field.shift);
  const std::uint32_t code =
      shifted(field.is_signed != 0 ? RANVIER_OP_SAR : RANVIER_OP_SHR, raised, 32 - field.width);
  return shifted(RANVIER_OP_SHL, code, field.shift);
}

}  // namespace ranvier::compiler

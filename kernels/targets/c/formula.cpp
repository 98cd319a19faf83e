#include "targets/c/formula.hpp"

#include <bit>
#include <map>
#include <set>
#include <utility>

namespace ranvier::kernels::c {
namespace {

// Folds constants, drops what the ranges decide, and shares equal nodes. A check that applies in every lane
// moves up to the value that it checks, so that the rest of the program can rely on it.
class Simplifier {
 public:
  Simplifier(const Network& network, std::span<const core::Instruction> code, Site site)
      : network_(network), code_(code), site_(site), values_(code.size()) {
    for (const core::Instruction& instruction : code) {
      if (is_unconditional(instruction)) early_checks_.emplace(instruction.a, instruction);
    }
  }

  Formula run() {
    for (uint32_t i = 0; i < code_.size(); ++i) values_[i] = checked(i);
    if (site_.hook == RANVIER_UPDATE && out_.result != none) {
      const core::Group& group = network_.image.groups[site_.group];
      store(group.spikes(), group.graded != 0 ? out_.result : truth(out_.result), number(0));
      out_.result = none;
    }
    return std::move(out_);
  }

 private:
  [[nodiscard]] bool is_unconditional(const core::Instruction& check) const {
    if (!core::is_check(check.op) || code_[check.b].op != RANVIER_OP_CONST) return false;
    return check.op == RANVIER_OP_CHECK_EXACT ? code_[check.b].imm != 0
                                              : code_[check.c].op == RANVIER_OP_CONST;
  }

  [[nodiscard]] Interval range(uint32_t node) const { return out_.nodes[node].range; }
  [[nodiscard]] bool is(uint32_t node, int32_t value) const {
    return out_.nodes[node].is_number() && out_.nodes[node].imm == value;
  }

  uint32_t append(Node node) {
    out_.nodes.push_back(std::move(node));
    return static_cast<uint32_t>(out_.nodes.size() - 1);
  }
  uint32_t shared(Node node) {
    if (!node.is_number() && node.range.min == node.range.max) return number(node.range.min);
    const auto [place, is_new] = known_.try_emplace({node.op, node.operands, node.imm}, 0);
    if (is_new) place->second = append(std::move(node));
    return place->second;
  }
  uint32_t number(core::I64 value) {
    return shared({.imm = static_cast<int32_t>(value), .range = {value, value}});
  }

  // The operand that an opcode gives back unchanged, or none.
  [[nodiscard]] uint32_t passed_on(int op, uint32_t a, uint32_t b, uint32_t c) const {
    const Interval x = range(a), y = range(b);
    const auto covers = [](Interval mask, Interval values) {
      return mask.min == mask.max &&
             (mask.min == -1 || (std::has_single_bit(static_cast<core::U64>(mask.min + 1)) &&
                                 Interval{0, mask.min}.holds(values)));
    };
    switch (op) {
      case RANVIER_OP_ADD:
      case RANVIER_OP_XOR: return is(b, 0) ? a : is(a, 0) ? b : none;
      case RANVIER_OP_OR: return is(b, 0) || a == b ? a : is(a, 0) ? b : none;
      case RANVIER_OP_SUB:
      case RANVIER_OP_SHL:
      case RANVIER_OP_SHR:
      case RANVIER_OP_SAR: return is(b, 0) ? a : none;
      case RANVIER_OP_MUL: return is(b, 1) ? a : is(a, 1) ? b : none;
      case RANVIER_OP_DIV: return is(b, 1) ? a : none;
      case RANVIER_OP_MIN: return x.max <= y.min || a == b ? a : y.max <= x.min ? b : none;
      case RANVIER_OP_MAX: return x.min >= y.max || a == b ? a : y.min >= x.max ? b : none;
      case RANVIER_OP_AND: return covers(y, x) || a == b ? a : covers(x, y) ? b : none;
      case RANVIER_OP_SELECT:
        if (is(b, 1) && is(c, 0) && Interval{0, 1}.holds(x)) return a;
        return x.min > 0 || x.max < 0 || b == c ? b : is(a, 0) ? c : none;
      default: return none;
    }
  }

  [[nodiscard]] Interval exact(int op, uint32_t a, uint32_t b, uint32_t c, int32_t imm) const {
    const Interval x = range(a), y = range(b);
    if (a == b && (op == RANVIER_OP_SUB || op == RANVIER_OP_XOR || op == RANVIER_OP_LT)) return {0, 0};
    if (op == RANVIER_OP_EQ && a == b) return {1, 1};
    if (op == RANVIER_OP_EQ && (x.max < y.min || y.max < x.min)) return {0, 0};
    if (op == RANVIER_OP_LT) return {x.max < y.min ? 1 : 0, x.min < y.max ? 1 : 0};
    return core::exact_interval(op, x, y, range(c), imm);
  }

  // `is_exact` says that a check has found that it does not wrap.
  uint32_t compute(int op, std::vector<uint32_t> operands, int32_t imm = 0, bool is_exact = false) {
    const uint32_t a = operands[0], b = operands[operands.size() / 2], c = operands.back();
    if (std::ranges::all_of(operands, [&](uint32_t each) { return out_.nodes[each].is_number(); }))
      return number(core::compute(op, out_.nodes[a].imm, out_.nodes[b].imm, out_.nodes[c].imm, imm));
    if (const uint32_t same = passed_on(op, a, b, c); same != none) return same;
    const Interval values = exact(op, a, b, c, imm);
    const Interval held = is_exact || core::is_product(op) ? values.clamped() : values.wrapped();
    return shared({op, std::move(operands), imm, held, is_exact || values.fits()});
  }

  uint32_t truth(uint32_t value) { return compute(RANVIER_OP_SELECT, {value, number(1), number(0)}); }

  void fail_if(uint32_t either, uint32_t other, int32_t check) {
    if (!is(either, 0) || !is(other, 0)) append({RANVIER_OP_CHECK_RANGE, {either, other}, check});
  }
  void check_range(uint32_t value, uint32_t least, uint32_t greatest, int32_t check) {
    const uint32_t is_low = compute(RANVIER_OP_LT, {value, least});
    fail_if(is_low, compute(RANVIER_OP_LT, {greatest, value}), check);
  }
  void check_exact(const core::Instruction& origin, uint32_t applies, int32_t check) {
    const uint32_t a = values_[origin.a], b = values_[origin.b];
    if (exact(origin.op, a, b, b, 0).fits()) return;
    const uint32_t wraps = shared({RANVIER_OP_CHECK_EXACT, {a, b}, origin.op, {0, 1}});
    const uint32_t fails = compute(RANVIER_OP_AND, {wraps, truth(applies)});
    fail_if(fails, number(0), check);
  }

  uint32_t checked(uint32_t i) {
    const auto [first, end] = early_checks_.equal_range(i);
    bool is_exact = false;
    for (auto check = first; check != end; ++check) {
      if (check->second.op != RANVIER_OP_CHECK_EXACT) continue;
      check_exact(code_[i], number(1), check->second.imm);
      is_exact = true;
    }
    uint32_t value = translate(code_[i], is_exact);
    for (auto check = first; check != end; ++check) {
      if (check->second.op != RANVIER_OP_CHECK_RANGE) continue;
      const Interval allowed{code_[check->second.b].imm, code_[check->second.c].imm};
      const uint32_t least = number(allowed.min);
      check_range(value, least, number(allowed.max), check->second.imm);
      if (out_.nodes[value].is_number() || allowed.min > allowed.max) continue;
      const Interval left = out_.nodes[value].range = range(value).clamped(allowed);
      if (left.min == left.max) value = number(left.min);
    }
    return value;
  }

  uint32_t clamped(uint32_t index, uint32_t count) {
    const uint32_t raised = compute(RANVIER_OP_MAX, {index, number(0)});
    return compute(RANVIER_OP_MIN, {raised, number(count - 1)});
  }

  uint32_t load(uint32_t index, uint32_t element) {
    const Array& array = network_.arrays[index];
    element = array.is_number() ? number(0) : clamped(element, array.width);
    if (!array.changes && array.lanes == 1 && out_.nodes[element].is_number())
      return number(array.at(out_.nodes[element].imm));
    Node node{RANVIER_OP_LOAD, {element}, static_cast<int32_t>(index), array.range};
    if (!stored_.contains(index)) return shared(std::move(node));
    node.range = core::hull(node.range, stored_[index]);
    return append(std::move(node));
  }

  void store(uint32_t index, uint32_t value, uint32_t element) {
    element = clamped(element, network_.arrays[index].width);
    const Node& taken = out_.nodes[value];
    const bool is_as_loaded = taken.op == RANVIER_OP_LOAD && std::cmp_equal(taken.imm, index) &&
                              taken.operands[0] == element && !stored_.contains(index);
    if (is_as_loaded) return;
    Interval& stored = stored_.try_emplace(index, range(value)).first->second;
    stored = core::hull(stored, range(value));
    append({RANVIER_OP_STORE, {value, element}, static_cast<int32_t>(index), range(value)});
  }

  [[nodiscard]] const core::Field& field_record(int32_t field) const {
    return network_.image.fields[network_.image.connections[site_.connection].fields.first + field];
  }
  [[nodiscard]] uint32_t field_array(int32_t field) const {
    return network_.connections[site_.connection].first_field + field;
  }

  uint32_t load_field(int32_t field) {
    const core::Field& record = field_record(field);
    const uint32_t code = load(field_array(field), number(0));
    return compute(RANVIER_OP_SHL, {code, number(record.width == 0 ? 0 : record.shift)});
  }

  void store_field(int32_t field, uint32_t value) {
    const core::Field& record = field_record(field);
    uint32_t code = compute(RANVIER_OP_SAR, {value, number(record.shift)});
    if (!network_.arrays[field_array(field)].declared.holds(range(code))) {
      const uint32_t unused = number(32 - record.width);
      const uint32_t raised = compute(RANVIER_OP_SHL, {code, unused});
      code = compute(record.is_signed != 0 ? RANVIER_OP_SAR : RANVIER_OP_SHR, {raised, unused});
    }
    store(field_array(field), code, number(0));
  }

  uint32_t take(int32_t accumulator) {
    if (site_.hook == RANVIER_FINISH)
      return shared({.op = RANVIER_OP_TAKE, .range = network_.connections[site_.connection].sums.wrapped()});
    const Array& array = network_.arrays[accumulator];
    return array.changes ? append({RANVIER_OP_TAKE, {}, accumulator, array.range}) : number(0);
  }

  uint32_t translate(const core::Instruction& instruction, bool is_exact) {
    const int op = instruction.op;
    const int32_t imm = instruction.imm;
    const std::array operands{values_[instruction.a], values_[instruction.b], values_[instruction.c]};
    const auto [a, b, c] = operands;
    if (core::is_arithmetic(op))
      return compute(op, {operands.begin(), operands.begin() + core::operand_count(op)}, imm, is_exact);
    if (is_unconditional(instruction)) return none;
    switch (op) {
      case RANVIER_OP_CONST: return number(imm);
      case RANVIER_OP_LOAD: return load(imm, number(0));
      case RANVIER_OP_LOADX: return load(imm, a);
      case RANVIER_OP_LOAD_FIELD: return load_field(imm);
      case RANVIER_OP_TAKE: return take(imm);
      case RANVIER_OP_LOAD_AT: {
        const Array& array = network_.arrays[imm];
        const uint32_t source = clamped(a, array.lanes);
        return shared({op, {source, clamped(b, array.width)}, imm, array.range});
      }
      case RANVIER_OP_STORE: store(imm, a, number(0)); break;
      case RANVIER_OP_STOREX: store(imm, a, b); break;
      case RANVIER_OP_STORE_FIELD: store_field(imm, a); break;
      case RANVIER_OP_REDUCE_SUM: append({op, {a}, imm}); break;
      case RANVIER_OP_REDUCE_MIN:
      case RANVIER_OP_REDUCE_MAX: append({op, {a}, imm, range(a)}); break;
      case RANVIER_OP_EMIT: out_.result = a; break;
      case RANVIER_OP_CHECK_RANGE: check_range(a, b, c, imm); break;
      case RANVIER_OP_CHECK_EXACT: check_exact(code_[instruction.a], b, imm); break;
      case RANVIER_OP_ASSUME_RANGE: break;  // `find_ranges` bounds the sums itself, from the actual weights
      default: return shared({op, {}, imm, core::leaf_interval(instruction)});
    }
    return none;
  }

  const Network& network_;
  std::span<const core::Instruction> code_;
  Site site_;
  std::vector<uint32_t> values_;  // the node of each instruction
  std::multimap<uint32_t, core::Instruction> early_checks_;
  std::map<std::tuple<int, std::vector<uint32_t>, int32_t>, uint32_t> known_;
  std::map<uint32_t, Interval> stored_;  // what the program has stored so far, by array
  Formula out_;
};

}  // namespace

Site site_of(const core::ImageView& image, const Stage& stage) {
  switch (stage.action) {
    case Action::deliver_spikes: return {RANVIER_WEIGHT, none, stage.connection};
    case Action::finish_sums: return {RANVIER_FINISH, none, stage.connection};
    case Action::pass_over_neurons:
    case Action::pass_over_synapses: return {image.passes[stage.index].hook, none, stage.connection};
    default: return {RANVIER_UPDATE, stage.group, none};
  }
}

Formula simplify(const Network& network, std::span<const core::Instruction> code, Site site) {
  return Simplifier(network, code, site).run();
}

Formula field_formula(const Network& network, uint32_t connection, uint32_t field) {
  const std::array<core::Instruction, 2> code{
      {{RANVIER_OP_LOAD_FIELD, 0, 0, 0, static_cast<int32_t>(field)}, {RANVIER_OP_EMIT, 0, 0, 0, 0}}};
  return simplify(network, code, {RANVIER_VIEW, none, connection});
}

std::vector<uint32_t> count_uses(const Network& network, const Formula& formula) {
  std::vector<uint32_t> uses(formula.nodes.size());
  if (formula.result != none) ++uses[formula.result];
  for (std::size_t i = uses.size(); i-- > 0;) {
    const Node& node = formula.nodes[i];
    if ((core::stores_variable(node.op) && network.arrays[node.imm].changes) ||
        node.op == RANVIER_OP_CHECK_RANGE)
      ++uses[i];
    if (uses[i] == 0) continue;
    for (const uint32_t operand : node.operands) ++uses[operand];
  }
  return uses;
}

}  // namespace ranvier::kernels::c

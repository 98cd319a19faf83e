#include "targets/interpreter/vector/lane_plan.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "emitter/guards.hpp"

namespace ranvier::kernels {
namespace {

using core::none;
using std::uint32_t;
using Kind = Operation::Kind;

// A check of an exact result also reads that instruction's operands. Its condition comes last.
std::vector<uint32_t> inputs_of(Code code, uint32_t i) {
  const auto [op, a, b, c, imm] = code[i];
  return op == RANVIER_OP_CHECK_EXACT ? std::vector<uint32_t>{a, code[a].a, code[a].b, b}
                                      : operands_of(code[i]);
}

bool writes(int op) { return core::has_class(op, core::OpcodeClass::store) || op == RANVIER_OP_TAKE; }

// How many of an opcode's first operands the accumulator may be. With 0, it has no form in registers.
int holdable_operands(int op) {
  switch (op) {
    case RANVIER_OP_SELECT: return 3;
    case RANVIER_OP_ADD:
    case RANVIER_OP_SUB:
    case RANVIER_OP_MUL:
    case RANVIER_OP_MULSHIFT_DOWN:
    case RANVIER_OP_MULSHIFT_ZERO:
    case RANVIER_OP_MIN:
    case RANVIER_OP_MAX:
    case RANVIER_OP_AND:
    case RANVIER_OP_OR:
    case RANVIER_OP_XOR:
    case RANVIER_OP_EQ:
    case RANVIER_OP_LT:
    case RANVIER_OP_FADD:
    case RANVIER_OP_FSUB:
    case RANVIER_OP_FMUL:
    case RANVIER_OP_FEQ: return 2;
    case RANVIER_OP_STORE:
    case RANVIER_OP_STOREX:
    case RANVIER_OP_EMIT:
    case RANVIER_OP_SHL:
    case RANVIER_OP_SHR:
    case RANVIER_OP_SAR:
    case RANVIER_OP_FDIV:
    case RANVIER_OP_FMIN:
    case RANVIER_OP_FMAX:
    case RANVIER_OP_FLT:
    case RANVIER_OP_FLE: return 1;
    default: return 0;
  }
}

class Planner {
 public:
  Planner(const PlannedCode& program, BlockShape shape) : program_(program), plan_{shape} {
    std::vector<bool> is_pinned(code_.size());
    for (uint32_t i = 0; i < code_.size(); ++i) {
      find_home(i);
      is_pinned[i] = values_[i].home.has_value();
    }
    guards_ = find_guards(code_, is_pinned);
    for (uint32_t i = 0; i < code_.size(); ++i) {
      if (code_[i].op == RANVIER_OP_CHECK_EXACT) guards_[i] = guards_[code_[i].a];
    }
  }

  LanePlan run() {
    find_steps(depth_first_order());
    choose_held_operands();
    for (std::size_t k = 0; k < steps_.size(); ++k) append(k);
    plan_.operations.emplace_back();
    return plan_;
  }

 private:
  struct Value {
    std::optional<Operand> home;  // where it lies in memory
    bool is_exposed = false;
    uint32_t last_read = none;  // the last step that reads it from memory
  };

  // An instruction that becomes an operation.
  struct Step {
    uint32_t index;
    Operation operation;
    std::vector<uint32_t> inputs;  // in the order of the operation's operands
  };

  [[nodiscard]] bool is_uniform(uint32_t i) const { return values_[i].home && values_[i].home->is_uniform(); }

  [[nodiscard]] Spread spread_of(Base base) const {
    if (base == Base::sources) return plan_.shape.source;
    return base == Base::targets    ? plan_.shape.target
           : base == Base::synapses ? plan_.shape.synapse
                                    : Spread::same;
  }

  [[nodiscard]] Operand variable_of(uint32_t i) const {
    const core::Variable& variable = program_.image.variables[code_[i].imm];
    return {variable.offset, base_of(variable, program_.hook)};
  }

  // Finds the instructions that need no operation, and the loads whose values may stay where they are.
  void find_home(uint32_t i) {
    const auto [op, a, b, c, imm] = code_[i];
    bool is_alike = core::is_arithmetic(op) ||
                    (op == RANVIER_OP_SOURCE && plan_.shape.source == Spread::same) ||
                    (op == RANVIER_OP_TARGET && plan_.shape.target == Spread::same) ||
                    (core::loads_variable(op) && op != RANVIER_OP_LOAD_AT &&
                     spread_of(variable_of(i).base) == Spread::same);
    for (const uint32_t operand : operands_of(code_[i])) is_alike &= is_uniform(operand);
    const auto draw = std::ranges::find(program_.kept_draws, i);
    if (op == RANVIER_OP_TAKE && program_.hook == RANVIER_UPDATE && !plan_.shape.has_carries &&
        program_.image.variables[imm].holds_carries()) {
      values_[i].home = Operand{};
    } else if (program_.is_uniform[i] || is_alike) {
      values_[i].home = {i + 1, Base::uniforms};
    } else if (draw != program_.kept_draws.end()) {
      values_[i].home = {static_cast<uint32_t>(draw - program_.kept_draws.begin()) * program_.draw_pitch,
                         Base::draws};
    } else if (op == RANVIER_OP_LOAD && spread_of(variable_of(i).base) == Spread::run) {
      values_[i].home = variable_of(i);
    }
  }

  // A variable or a field.
  [[nodiscard]] std::optional<std::pair<bool, int>> place_of(uint32_t i) const {
    const bool is_field = core::has_immediate(code_[i].op, core::Immediate::field);
    if (!is_field && !core::names_variable(code_[i].op, program_.hook)) return std::nullopt;
    return std::pair(is_field, code_[i].imm);
  }

  // What must precede each instruction. Its first operand is last, so that the accumulator then has it.
  [[nodiscard]] std::vector<std::vector<uint32_t>> dependencies() const {
    std::vector<std::vector<uint32_t>> all(code_.size());
    std::map<std::pair<bool, int>, std::vector<uint32_t>> accesses;  // from the last write on
    for (uint32_t i = 0; i < code_.size(); ++i) {
      if (const auto place = place_of(i)) {
        std::vector<uint32_t>& earlier = accesses[*place];
        if (writes(code_[i].op)) all[i] = std::exchange(earlier, {});
        if (!earlier.empty() && writes(code_[earlier[0]].op)) all[i] = {earlier[0]};
        earlier.push_back(i);
      }
      if (guards_[i] != none) all[i].push_back(guards_[i]);
      const std::vector<uint32_t> inputs = inputs_of(code_, i);
      all[i].insert(all[i].end(), inputs.rbegin(), inputs.rend());
    }
    return all;
  }

  // Checks come first, while the state is still there to be read. EMIT is last, since it may overwrite
  // spikes.
  [[nodiscard]] std::vector<uint32_t> depth_first_order() const {
    const std::vector<std::vector<uint32_t>> before = dependencies();
    std::vector<uint32_t> order, seen(code_.size()), open;  // `seen` counts an instruction's visits
    using enum core::OpcodeClass;
    for (const core::OpcodeClass kind : {check, store, take, emit}) {
      for (uint32_t root = 0; root < code_.size() && (kind != check || plan_.shape.has_checks); ++root) {
        if (core::has_class(code_[root].op, kind) && seen[root] == 0) open.push_back(root);
        while (!open.empty()) {
          const uint32_t i = open.back(), k = seen[i]++;
          if (k == before[i].size()) order.push_back(i), open.pop_back();
          if (k < before[i].size() && seen[before[i][k]] == 0) open.push_back(before[i][k]);
        }
      }
    }
    return order;
  }

  [[nodiscard]] bool runs_in_registers(uint32_t i) const {
    const auto [op, a, b, c, imm] = code_[i];
    if (op == RANVIER_OP_TAKE) return true;
    if (op == RANVIER_OP_LOAD || op == RANVIER_OP_STORE || element_operand(code_[i]) != none) {
      const uint32_t element = element_operand(code_[i]);
      return spread_of(variable_of(i).base) == Spread::run &&
             (element == none || program_.is_uniform[element]);
    }
    if (op == RANVIER_OP_SHL || op == RANVIER_OP_SHR || op == RANVIER_OP_SAR) return is_uniform(b);
    return holdable_operands(op) != 0 && !(core::is_product(op) && known_[i].may_have_wrapped);
  }

  void find_steps(const std::vector<uint32_t>& order) {
    // Going backward, it finds the loads that are still needed when their variable is written.
    std::vector<uint32_t> last_use(code_.size(), 0);
    std::map<std::pair<bool, int>, uint32_t> next_write;
    for (auto at = static_cast<uint32_t>(order.size()); at-- != 0;) {
      const uint32_t i = order[at];
      const int op = code_[i].op;
      if (last_use[i] == 0 && !core::is_effect(op) && op != RANVIER_OP_TAKE) continue;
      if (const auto place = place_of(i); place && writes(op)) {
        next_write[*place] = at;
      } else if (place && next_write.contains(*place) && next_write.at(*place) < last_use[i]) {
        values_[i].home.reset();
      }
      const std::vector<uint32_t> inputs = inputs_of(code_, i);
      for (const uint32_t input : inputs) {
        last_use[input] = std::max(last_use[input], at);
        values_[input].is_exposed |= !core::takes_floats(op);
      }
      if (const uint32_t guard = guards_[i]; guard != none) last_use[guard] = std::max(last_use[guard], at);
      if (is_uniform(i) && !program_.is_uniform[i] && op != RANVIER_OP_TAKE)
        plan_.block_uniforms.push_back(i);
      if (values_[i].home) continue;
      steps_.push_back({i,
                        {.kind = runs_in_registers(i) ? Kind::in_registers : Kind::in_memory,
                         .op = static_cast<std::uint8_t>(op),
                         .origin = static_cast<std::uint8_t>(code_[code_[i].a].op),
                         .imm = code_[i].imm},
                        inputs});
    }
    std::ranges::reverse(steps_);
    std::ranges::reverse(plan_.block_uniforms);
  }

  [[nodiscard]] bool changes_guard(std::size_t k) const {
    return guards_[steps_[k].index] != (k == 0 ? none : guards_[steps_[k - 1].index]);
  }

  void choose_held_operands() {
    uint32_t held = none;
    for (uint32_t k = 0; k < steps_.size(); ++k) {
      auto& [i, operation, inputs] = steps_[k];
      if (changes_guard(k)) held = none;
      const int holdable = operation.kind == Kind::in_registers ? holdable_operands(operation.op) : 0;
      if (holdable != 0) {
        const auto first = inputs.begin(), end = first + holdable;
        auto chosen = std::find(first, end, held);
        operation.loads = chosen == end;
        if (chosen == end)
          chosen = std::find_if(first, end - 1, [&](uint32_t each) { return !is_uniform(each); });
        operation.held = static_cast<std::uint8_t>(chosen - first);
        std::rotate(first, chosen, chosen + 1);
      }
      for (std::size_t n = holdable != 0 && !operation.loads ? 1 : 0; n < inputs.size(); ++n)
        values_[inputs[n]].last_read = k;
      if (guards_[i] != none) values_[guards_[i]].last_read = k;
      held = operation.kind != Kind::in_registers ? none : core::is_effect(operation.op) ? inputs[0] : i;
    }
  }

  void append(std::size_t k) {
    auto& [i, operation, inputs] = steps_[k];
    if (guards_[i] != none && changes_guard(k)) {
      skip_ = plan_.operations.size();
      plan_.operations.push_back({.kind = Kind::skip, .a = *values_[guards_[i]].home});
    }
    if (guards_[i] != none) ++plan_.operations[skip_].imm;
    const std::array operands{&operation.a, &operation.b, &operation.c, &operation.out};
    for (std::size_t n = 0; n < inputs.size(); ++n)
      *operands[n] = values_[inputs[n]].home.value_or(Operand{});
    if (operation.kind == Kind::in_registers && operation.op == RANVIER_OP_LOAD) {
      operation.loads = true;
      operation.a = variable_of(i);
    } else if (operation.kind == Kind::in_registers && place_of(i)) {
      operation.b = variable_of(i);
      operation.c = {program_.element_word(i), Base::uniforms};
    }
    operation.is_exposed = values_[i].is_exposed && core::has_class(operation.op, core::OpcodeClass::real);
    free_rows_.insert(free_rows_.end(), freed_at_[k].begin(), freed_at_[k].end());
    if (values_[i].last_read != none) {
      if (free_rows_.empty()) free_rows_.push_back(++rows_);
      operation.saves = true;
      values_[i].home = operation.out = {free_rows_.back() * most_chunk_lanes, Base::scratch};
      freed_at_[values_[i].last_read].push_back(free_rows_.back());
      free_rows_.pop_back();
    }
    plan_.operations.push_back(operation);
  }

  const PlannedCode& program_;
  Code code_ = program_.code;
  LanePlan plan_;
  std::vector<core::Known> known_ = intervals_of(code_, [this](uint32_t i) {
    return code_[i].op == RANVIER_OP_LOAD_FIELD ? core::bits_of(program_.fields[code_[i].imm])
                                                : core::Interval{};
  });
  std::vector<Value> values_{code_.size()};
  std::vector<uint32_t> guards_;
  std::vector<Step> steps_;
  std::size_t skip_ = 0;  // the last among the operations
  uint32_t rows_ = 0;     // of scratch
  std::vector<uint32_t> free_rows_;
  std::vector<std::vector<uint32_t>> freed_at_{code_.size()};  // by step
};

}  // namespace

LanePlan plan_lanes(const PlannedCode& program, BlockShape shape) { return Planner(program, shape).run(); }

}  // namespace ranvier::kernels

// Rewrites a program to check for overflow or to saturate, wherever range analysis cannot rule an overflow
// out.
#include "compiler/overflow.hpp"

#include <cfloat>
#include <optional>

#include "image/notes.hpp"
#include "image/symbols.hpp"

namespace ranvier::compiler {
namespace {

using core::Interval;
using std::uint32_t;
using Value = std::uint16_t;  // the index of an instruction in the rewritten program

// A lane mask: no lanes, all lanes, or the lanes in which the value `flag` is 1.
struct Lanes {
  enum class Kind : std::uint8_t { none, all, some } kind = Kind::none;
  Value flag = 0;

  friend bool operator==(const Lanes&, const Lanes&) = default;
};
constexpr Lanes all_lanes{Lanes::Kind::all};

// The nearest store or emit that uses an instruction's result. Error messages name the instruction by it.
struct Destination {
  uint32_t distance = core::none;
  uint32_t effect = 0;

  friend auto operator<=>(const Destination&, const Destination&) = default;
};

class Rewriter {
 public:
  Rewriter(const Program& program, const OverflowContext& context)
      : program_(program),
        code_(program.code),
        context_(context),
        overflow_(program.settings.hook == RANVIER_UPDATE || core::is_pass(program.settings.hook)
                      ? context.overflow
                      : Overflow::wrap),
        analysis_(context.bounds.analyse(program, overflow_, context.index)) {}

  std::vector<core::Instruction> run() {
    for (uint32_t i = 0; i < code_.size(); ++i) values_.push_back(rewrite(i));
    if (overflow_ == Overflow::stop) add_checks();
    for (uint32_t i = 0; i < code_.size(); ++i) {
      if (overflow_ == Overflow::stop && stores_bounded_real(i)) check_real_bounds(i);
    }
    return std::move(out_);
  }

 private:
  Value put(int op, Value a = 0, Value b = 0, Value c = 0, std::int32_t imm = 0) {
    if (out_.size() > UINT16_MAX) refuse("with its checks of overflow, a program is too long");
    out_.push_back({static_cast<std::uint16_t>(op), a, b, c, imm});
    return static_cast<Value>(out_.size() - 1);
  }
  Value constant(core::I64 number) {
    return put(RANVIER_OP_CONST, 0, 0, 0, static_cast<std::int32_t>(number));
  }
  Value with_constant(int op, Value a, core::I64 number) { return put(op, a, constant(number)); }
  Value take_carries(uint32_t i) { return put(RANVIER_OP_TAKE, 0, 1, 0, code_[i].imm); }
  // The greatest integer if `sign` is not negative, and otherwise the least.
  Value limit_toward(Value sign) {
    return with_constant(RANVIER_OP_XOR, with_constant(RANVIER_OP_SAR, sign, 31), INT_MAX);
  }

  [[nodiscard]] Interval range_of_fit(uint32_t i) const {
    return {code_[code_[i].b].imm, code_[code_[i].c].imm};
  }

  [[nodiscard]] bool can_overflow(uint32_t i) const {
    const core::Instruction& instruction = code_[i];
    if (overflow_ == Overflow::wrap || core::is_effect(instruction.op)) return false;
    if (instruction.op == RANVIER_OP_FINITE) return true;
    if (instruction.op == RANVIER_OP_FIT)
      return !range_of_fit(i).holds(analysis_.known[instruction.a].values);
    return (analysis_.must_be_exact[i] || instruction.op == RANVIER_OP_TAKE) && !analysis_.exact[i].fits();
  }

  Value rewrite(uint32_t i) {
    const core::Instruction& instruction = code_[i];
    const auto operand = [&](int k) -> Value {
      return k < core::operand_count(instruction.op)
                 ? values_[std::array{instruction.a, instruction.b, instruction.c}[k]]
                 : 0;
    };
    const Value a = operand(0), b = operand(1), c = operand(2);
    if (instruction.op == RANVIER_OP_MODULAR ||
        (instruction.op == RANVIER_OP_DITHER && !context_.keeps_dither))
      return a;
    if (instruction.op == RANVIER_OP_FINITE) return overflow_ == Overflow::saturate ? made_finite(a) : a;
    if (instruction.op == RANVIER_OP_FIT) return limited(a, range_of_fit(i), instruction.imm == 0);
    if (overflow_ != Overflow::stop && stores_bounded_real(i)) {
      const core::Field bounds = real_bounds_of(instruction);
      const Value raised = with_constant(RANVIER_OP_FMAX, made_finite(a), bounds.min);
      return put(instruction.op, with_constant(RANVIER_OP_FMIN, raised, bounds.max), b, 0, instruction.imm);
    }
    const Value plain = put(instruction.op == RANVIER_OP_DITHER ? int{RANVIER_OP_ADD} : instruction.op, a, b,
                            c, instruction.imm);
    return overflow_ == Overflow::saturate && can_overflow(i) ? saturated(i, plain) : plain;
  }

  [[nodiscard]] const core::Field& field_of(const core::Instruction& access) const {
    return context_.draft.fields[context_.draft.connections[context_.index].fields.first + access.imm];
  }

  // What a store writes to: a field, or a real variable described as one.
  [[nodiscard]] core::Field real_bounds_of(const core::Instruction& store) const {
    if (store.op == RANVIER_OP_STORE_FIELD) return field_of(store);
    const core::Variable& variable = context_.source.variables[store.imm];
    return {.name = variable.name,
            .is_real = 1,
            .min = core::float_bits(variable.real_min()),
            .max = core::float_bits(variable.real_max())};
  }

  // A real field must keep to its bounds, since the scale of a DA relies on them, and so must some variables.
  [[nodiscard]] bool stores_bounded_real(uint32_t i) const {
    if (code_[i].op != RANVIER_OP_STORE_FIELD &&
        !(core::stores_variable(code_[i].op) && context_.source.bounded_reals.contains(code_[i].imm)))
      return false;
    const core::Field field = real_bounds_of(code_[i]);
    return field.is_real != 0 &&
           (core::as_float(field.min) != -FLT_MAX || core::as_float(field.max) != FLT_MAX);
  }

  void check_real_bounds(uint32_t i) {
    const core::Field field = real_bounds_of(code_[i]);
    const Value stored = values_[code_[i].a];
    const Value is_low = with_constant(RANVIER_OP_FLT, stored, field.min);
    const Value is_high = put(RANVIER_OP_FLT, constant(field.max), stored);
    check_range(put(RANVIER_OP_OR, is_low, is_high), {0, 0}, all_lanes,
                fmt::format("the value for {} is outside {}", name_of(field.name), range_text(field)));
  }

  Value limited(Value a, Interval range, bool can_wrap) {
    if (overflow_ == Overflow::stop || range.holds({})) return a;
    if (overflow_ == Overflow::saturate || !can_wrap)
      return with_constant(RANVIER_OP_MIN, with_constant(RANVIER_OP_MAX, a, range.min), range.max);
    if (!std::has_single_bit(static_cast<core::U64>(range.max + 1)) ||
        (range.min != 0 && range.min != ~range.max))
      refuse("a value wraps to {}..{}, which is not the range of a number of bits", range.min, range.max);
    if (range.min == 0) return with_constant(RANVIER_OP_AND, a, range.max);
    const int unused_bits = std::countl_zero(static_cast<uint32_t>(range.max)) - 1;
    return with_constant(RANVIER_OP_SAR, with_constant(RANVIER_OP_SHL, a, unused_bits), unused_bits);
  }

  Value magnitude(Value real) { return with_constant(RANVIER_OP_AND, real, core::magnitude_bits); }

  // An infinity becomes the float before it, and a NaN becomes 0.
  Value made_finite(Value real) {
    const Value size = magnitude(real);
    const Value is_infinite = with_constant(RANVIER_OP_EQ, size, core::infinity_bits);
    const Value is_nan = put(RANVIER_OP_LT, constant(core::infinity_bits), size);
    return put(RANVIER_OP_SELECT, is_nan, constant(0), put(RANVIER_OP_SUB, real, is_infinite));
  }

  // Detects overflow in a sum over neurons. The sum of the terms' high 16 bits cannot overflow, and differs
  // from the high bits of an exact sum only by the carries from the low bits.
  struct CoarseSum {
    Value sum;
    Value shortfall;
    Interval allowed;
  };
  CoarseSum coarse_sum(uint32_t i, Value whole) {
    const uint32_t count = code_[i].imm != 0 ? code_[i].imm : context_.draft.groups[context_.index].size;
    constexpr int low_bits = 16;
    if (count >= 1U << low_bits) {
      refuse("a sum over {} neurons might overflow, and one that is checked has at most {}", count,
             (1U << low_bits) - 1);
    }
    const Value sum = put(RANVIER_OP_BLOCK_SUM, with_constant(RANVIER_OP_SAR, values_[code_[i].a], low_bits),
                          0, 0, code_[i].imm);
    return {sum, put(RANVIER_OP_SUB, with_constant(RANVIER_OP_SAR, whole, low_bits), sum), {0, count - 1}};
  }

  // The valid sums of a DA that has no carry DA. A sum that wraps lands outside this interval.
  [[nodiscard]] Interval unwrapped_sums(uint32_t i) const { return analysis_.exact[i].clamped(); }

  Value saturated(uint32_t i, Value plain) {
    const auto [op, a, b, c, imm] = out_[plain];
    const auto is_outside = [&](Value value, Interval range) {
      const Value below = with_constant(RANVIER_OP_LT, value, range.min);
      return put(RANVIER_OP_OR, below, put(RANVIER_OP_LT, constant(range.max), value));
    };
    switch (op) {
      case RANVIER_OP_ADD:
      case RANVIER_OP_SUB: {
        const Value changed = put(RANVIER_OP_XOR, plain, a);
        const Value must_keep = put(RANVIER_OP_XOR, op == RANVIER_OP_ADD ? plain : a, b);
        const Value has_wrapped = with_constant(RANVIER_OP_LT, put(RANVIER_OP_AND, changed, must_keep), 0);
        return put(RANVIER_OP_SELECT, has_wrapped, limit_toward(a), plain);
      }
      case RANVIER_OP_MUL: return put(RANVIER_OP_MULSHIFT_DOWN, a, b);
      case RANVIER_OP_SHL:
        return put(RANVIER_OP_SELECT, put(RANVIER_OP_EQ, put(RANVIER_OP_SAR, plain, b), a), plain,
                   limit_toward(a));
      case RANVIER_OP_DIV: return put(RANVIER_OP_SELECT, is_least_negated(a, b), constant(INT_MAX), plain);
      case RANVIER_OP_BLOCK_SUM: {
        const CoarseSum coarse = coarse_sum(i, plain);
        return put(RANVIER_OP_SELECT, is_outside(coarse.shortfall, coarse.allowed), limit_toward(coarse.sum),
                   plain);
      }
      case RANVIER_OP_TAKE:
        if (context_.bounds.needs_carries(imm))
          return put(RANVIER_OP_SELECT, take_carries(i), limit_toward(take_carries(i)), plain);
        return put(RANVIER_OP_SELECT, is_outside(plain, unwrapped_sums(i)),
                   constant(analysis_.exact[i].min < INT_MIN ? INT_MIN : INT_MAX), plain);
      default: return plain;  // a scaled product saturates anyway
    }
  }

  Value is_least_negated(Value dividend, Value divisor) {
    const Value is_least = with_constant(RANVIER_OP_EQ, dividend, INT_MIN);
    return put(RANVIER_OP_AND, is_least, with_constant(RANVIER_OP_EQ, divisor, -1));
  }

  Lanes either(Lanes a, Lanes b) {
    if (a.kind == Lanes::Kind::none || b == all_lanes || a == b) return b;
    if (b.kind == Lanes::Kind::none || a == all_lanes) return a;
    return {Lanes::Kind::some, put(RANVIER_OP_OR, a.flag, b.flag)};
  }

  Lanes where(Lanes lanes, uint32_t condition, bool holds) {
    if (lanes.kind == Lanes::Kind::none) return lanes;
    Value flag = values_[condition];
    if (!holds || !is_flag(condition)) flag = with_constant(RANVIER_OP_EQ, flag, 0);
    if (holds && !is_flag(condition)) flag = with_constant(RANVIER_OP_XOR, flag, 1);
    return {Lanes::Kind::some, lanes == all_lanes ? flag : put(RANVIER_OP_AND, lanes.flag, flag)};
  }

  [[nodiscard]] bool is_flag(uint32_t i) const { return Interval{0, 1}.holds(analysis_.known[i].values); }

  // Finds the lanes in which each result is used. A program computes both sides of a select, and an overflow
  // in the side that a lane discards must not stop the run.
  void trace_uses(const std::vector<bool>& follows_overflow) {
    used_.resize(code_.size());
    exact_.resize(code_.size());
    destinations_.resize(code_.size());
    for (auto i = static_cast<uint32_t>(code_.size()); i-- > 0;) {
      const int op = code_[i].op;
      if (core::is_effect(op)) destinations_[i] = {0, i};
      if (core::is_effect(op) || core::is_collective(op)) used_[i] = all_lanes;
      const std::array<uint32_t, 3> operands{code_[i].a, code_[i].b, code_[i].c};
      for (int k = 0; k < core::operand_count(op); ++k) {
        const uint32_t operand = operands[k];
        if (!follows_overflow[operand]) continue;
        const auto narrowed = [&](Lanes lanes) {
          if (core::is_collective(op) && lanes.kind != Lanes::Kind::none) return all_lanes;
          if (op == RANVIER_OP_SELECT && k != 0) return where(lanes, operands[0], k == 1);
          if (op != RANVIER_OP_AND) return lanes;
          const uint32_t other = operands[1 - k];
          return is_flag(other) && !follows_overflow[other] ? where(lanes, other, true) : lanes;
        };
        const Lanes used = narrowed(used_[i]);
        const Demand demand = demand_of(program_, op, k);
        const Lanes exact = demand == Demand::none                             ? Lanes{}
                            : demand == Demand::exact || exact_[i] == used_[i] ? used
                                                                               : narrowed(exact_[i]);
        const bool stay_equal = used_[operand] == exact_[operand] && used == exact;
        used_[operand] = either(used_[operand], used);
        exact_[operand] = stay_equal ? used_[operand] : either(exact_[operand], exact);
        destinations_[operand] =
            std::min(destinations_[operand], {destinations_[i].distance + 1, destinations_[i].effect});
      }
    }
  }

  [[nodiscard]] std::string name_of(core::Range name) const {
    return quote(context_.draft.view().name(name));
  }

  [[nodiscard]] std::string destination_of(uint32_t i) const {
    const core::Instruction& effect = code_[destinations_[i].effect];
    if (effect.op == RANVIER_OP_EMIT)
      return program_.settings.hook == RANVIER_UPDATE ? "its spike" : "its DA";
    if (effect.op != RANVIER_OP_STORE_FIELD) return name_of(context_.source.variables[effect.imm].name);
    return name_of(field_of(effect).name);
  }

  void check_range(Value value, Interval range, Lanes lanes, const std::string& message) {
    if (lanes != all_lanes) value = put(RANVIER_OP_SELECT, lanes.flag, value, constant(range.min));
    const Value least = constant(range.min);
    put(RANVIER_OP_CHECK_RANGE, value, least, constant(range.max), context_.number_check(message));
  }

  // Opens each bound of `range` that `values` cannot pass, so that it is not tested at run time.
  static Interval open_sides(Interval range, Interval values) {
    return {values.min >= range.min ? INT_MIN : range.min, values.max <= range.max ? INT_MAX : range.max};
  }

  void check_sum(uint32_t i) {
    const std::string name = name_of(context_.source.variables[code_[i].imm].name);
    const auto real = context_.source.real_limits.find(code_[i].imm);
    const std::string message =
        real == context_.source.real_limits.end()
            ? fmt::format("the sum in its DA {} does not fit 32 bits", name)
            : fmt::format("the sum in its DA {} is beyond {:.4g}, {}", name, real->second, real_sum_finding);
    if (context_.bounds.needs_carries(code_[i].imm))
      return check_range(take_carries(i), {0, 0}, all_lanes, message);
    check_range(values_[i], unwrapped_sums(i), all_lanes, message);
  }

  void check(uint32_t i) {
    const int op = code_[i].op;
    const Value value = values_[i];
    if (op == RANVIER_OP_FINITE) {
      return check_range(magnitude(value), {INT_MIN, core::infinity_bits - 1}, used_[i],
                         fmt::format("a value for {} {}", destination_of(i), not_finite_finding));
    }
    if (op == RANVIER_OP_FIT) {
      const Interval range = range_of_fit(i);
      return check_range(
          value, open_sides(range, analysis_.known[code_[i].a].values), used_[i],
          fmt::format("the value for {} is outside {}..{}", destination_of(i), range.min, range.max));
    }
    const bool is_sum =
        op == RANVIER_OP_ADD || op == RANVIER_OP_SUB || op == RANVIER_OP_DITHER || op == RANVIER_OP_BLOCK_SUM;
    const std::string message = fmt::format("a {} for {} does not fit 32 bits",
                                            is_sum                 ? "sum"
                                            : op == RANVIER_OP_DIV ? "quotient"
                                                                   : "product",
                                            destination_of(i));
    const Lanes lanes = exact_[i];
    if (op == RANVIER_OP_BLOCK_SUM) {
      const CoarseSum coarse = coarse_sum(i, value);
      check_range(coarse.shortfall, coarse.allowed, lanes, message);
    } else if (op == RANVIER_OP_DIV) {
      check_range(is_least_negated(out_[value].a, out_[value].b), {0, 0}, lanes, message);
    } else if (core::is_product(op)) {
      check_range(value, open_sides({INT_MIN + 1, INT_MAX - 1}, analysis_.exact[i]), lanes, message);
    } else {
      put(RANVIER_OP_CHECK_EXACT, value, lanes == all_lanes ? constant(1) : lanes.flag, 0,
          context_.number_check(message));
    }
  }

  // Checks are numbered in the order of the computation, so the lowest failing check is the root cause.
  void add_checks() {
    std::vector<bool> follows_overflow;
    for (uint32_t i = 0; i < code_.size(); ++i) {
      bool follows = can_overflow(i);
      for (int k = 0; k < core::operand_count(code_[i].op); ++k)
        follows = follows || follows_overflow[std::array{code_[i].a, code_[i].b, code_[i].c}[k]];
      follows_overflow.push_back(follows);
    }
    if (std::ranges::count(follows_overflow, true) == 0) return;
    trace_uses(follows_overflow);
    for (uint32_t i = 0; i < code_.size(); ++i) {
      if (code_[i].op != RANVIER_OP_TAKE) continue;
      if (can_overflow(i)) {
        check_sum(i);
      } else {
        const Value least = constant(analysis_.exact[i].min);
        put(RANVIER_OP_ASSUME_RANGE, values_[i], least, constant(analysis_.exact[i].max));
      }
    }
    for (uint32_t i = 0; i < code_.size(); ++i) {
      if (code_[i].op != RANVIER_OP_TAKE && can_overflow(i)) check(i);
    }
  }

  const Program& program_;
  const std::vector<core::Instruction>& code_;
  const OverflowContext& context_;
  Overflow overflow_;
  Analysis analysis_;
  std::vector<core::Instruction> out_;
  // Indexed by instruction of the original program.
  std::vector<Value> values_;
  std::vector<Lanes> used_;
  std::vector<Lanes> exact_;  // the lanes in which a use forbids wrapping
  std::vector<Destination> destinations_;
};

}  // namespace

std::vector<core::Instruction> apply_overflow(const Program& program, const OverflowContext& context) {
  return Rewriter(program, context).run();
}

}  // namespace ranvier::compiler

#include "targets/c/formula_printer.hpp"

#include <bit>
#include <utility>

namespace ranvier::kernels::c {
namespace {

// A value that is used once is written where it is used, unless it is longer than this.
constexpr std::size_t longest_inlined = 44;

struct Expression {
  // An `atom` needs no parentheses. A `test` and a `choice` of two numbers may have the type int, and all
  // else is an int32_t or a number.
  enum class Kind : std::uint8_t { atom, operation, test, choice };

  string text;
  Kind kind = Kind::atom;

  [[nodiscard]] string operand() const {
    return kind == Kind::atom ? text
                              : fmt::format("{}({})", kind == Kind::operation ? "" : "(int32_t)", text);
  }
  [[nodiscard]] string condition() const { return kind == Kind::test ? text : operand() + " != 0"; }
};

class FormulaPrinter {
 public:
  FormulaPrinter(Routine& routine, const Formula& formula, Site site, const Lane& lane)
      : out_(routine),
        formula_(formula),
        site_(site),
        lane_(lane),
        uses_(count_uses(routine.network, formula)) {}

  Statements run() {
    for (uint32_t i = 0; i < uses_.size(); ++i) values_.push_back(print(i));
    return {text_, formula_.result == none ? "" : values_[formula_.result].text};
  }

 private:
  using Kind = Expression::Kind;

  [[nodiscard]] const Expression& operand(const Node& node, std::size_t k) const {
    return values_[node.operands[k]];
  }
  [[nodiscard]] const Node& origin(const Node& node, std::size_t k) const {
    return formula_.nodes[node.operands[k]];
  }

  [[nodiscard]] const string& lane_of(uint32_t array) const {
    static const string uniform = "0";
    const uint32_t side = out_.network.arrays[array].side;
    if (side == RANVIER_UNIFORM) return uniform;
    if (side == RANVIER_TAPS) return lane_.synapse;
    return side == RANVIER_SOURCES || site_.hook == RANVIER_SOURCE_PASS ? lane_.source : lane_.target;
  }

  // A loaded value is named after its array. The number keeps it apart from every other local variable.
  Expression declare(const string& value, uint32_t array = none) {
    constexpr std::size_t longest_name = 24;
    string word = "t";
    if (array != none) {
      const string own = word_of(out_.structs.places[array].name).substr(0, longest_name) + '_';
      if (own[0] >= 'a' && !own.starts_with(file_.name(""))) word = own;
    }
    const string name = word + std::to_string(++locals_);
    text_ += fmt::format("const int32_t {} = {};\n", name, value);
    return {name};
  }

  [[nodiscard]] Expression infix(const Node& node, std::string_view symbol,
                                 Kind kind = Kind::operation) const {
    return {fmt::format("{} {} {}", operand(node, 0).operand(), symbol, operand(node, 1).operand()), kind};
  }
  // A float is written as its bits, so a comment gives its value.
  [[nodiscard]] string argument(const Node& node, std::size_t k) const {
    const string& text = operand(node, k).text;
    if (!core::takes_floats(node.op) || !origin(node, k).is_number() || origin(node, k).imm == 0) return text;
    return fmt::format("{} /* {} */", text, std::bit_cast<float>(origin(node, k).imm));
  }
  [[nodiscard]] Expression called(const Node& node, std::string_view helper) const {
    return {node.operands.size() == 1 ? file_.call(helper, argument(node, 0))
                                      : file_.call(helper, argument(node, 0), argument(node, 1))};
  }

  [[nodiscard]] Expression product(const Node& node) const {
    const string wide = file_.call(node.op == RANVIER_OP_MULSHIFT_DOWN ? "scale_down" : "scale_to_zero",
                                   operand(node, 0).text, operand(node, 1).text, node.imm);
    return {node.fits ? "(int32_t)" + wide : file_.call("saturate", wide)};
  }

  // C's own operator where it has the opcode's result, and otherwise a helper.
  [[nodiscard]] Expression arithmetic(const Node& node) const {
    const Node& last = origin(node, node.operands.size() - 1);
    const auto is_constant_in = [&](int least, int greatest) {
      return last.is_number() && last.imm >= least && last.imm <= greatest;
    };
    switch (const int op = node.op) {
      case RANVIER_OP_ADD: return node.fits ? infix(node, "+") : called(node, "add");
      case RANVIER_OP_SUB: return node.fits ? infix(node, "-") : called(node, "sub");
      case RANVIER_OP_MUL: return node.fits ? infix(node, "*") : called(node, "mul");
      case RANVIER_OP_DIV: return is_constant_in(1, INT32_MAX) ? infix(node, "/") : called(node, "divide");
      case RANVIER_OP_SAR: return is_constant_in(0, 31) ? infix(node, ">>") : called(node, "sar");
      case RANVIER_OP_SHL:
        if (!node.fits || !is_constant_in(0, 30)) return called(node, "shl");
        return {scaled(operand(node, 0).operand(), uint64_t{1} << last.imm), Kind::operation};
      case RANVIER_OP_MULSHIFT_DOWN:
      case RANVIER_OP_MULSHIFT_ZERO: return product(node);
      case RANVIER_OP_AND: return infix(node, "&");
      case RANVIER_OP_OR: return infix(node, "|");
      case RANVIER_OP_XOR:
        if (operand(node, 0).kind != Kind::test || origin(node, 0).op == op || !is_constant_in(1, 1))
          return infix(node, "^");
        return infix(origin(node, 0), origin(node, 0).op == RANVIER_OP_EQ ? "!=" : ">=", Kind::test);
      case RANVIER_OP_EQ: return infix(node, "==", Kind::test);
      case RANVIER_OP_LT:
        if (!origin(node, 0).is_number()) return infix(node, "<", Kind::test);
        return {operand(node, 1).operand() + " > " + operand(node, 0).text, Kind::test};
      case RANVIER_OP_SELECT:
        return {fmt::format("{} ? {} : {}", operand(node, 0).condition(), operand(node, 1).operand(),
                            operand(node, 2).operand()),
                origin(node, 1).is_number() && last.is_number() ? Kind::choice : Kind::operation};
      case RANVIER_OP_CHECK_EXACT: return called(node, string(core::opcode_functions[node.imm]) + "_wraps");
      default: return called(node, core::opcode_functions[node.op]);
    }
  }

  [[nodiscard]] string random(int32_t draw) const {
    const core::ImageView& image = out_.image;
    const uint64_t stream = site_.connection != none ? image.connections[site_.connection].stream
                                                     : image.groups[site_.group].stream;
    return file_.call("random", fmt::format("UINT64_C({:#x})", stream), "state->steps_done", lane_.source,
                      lane_.target, lane_.ordinal, lane_.iter, draw);
  }

  void check(const Node& node) {
    std::vector<string> failures;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (!origin(node, k).is_number() || origin(node, k).imm != 0)
        failures.push_back(operand(node, k).condition());
    }
    const std::vector<string>& findings = out_.request.findings;
    const string& neuron = site_.hook == RANVIER_SOURCE_PASS ? lane_.source : lane_.target;
    text_ += fmt::format(
        "/* Check {} fails if {}. */\n", node.imm,
        std::cmp_less(node.imm, findings.size()) ? comment_text(findings[node.imm]) : "a value does not fit");
    text_ += only_if(fmt::format("{}", fmt::join(failures, " || ")),
                     fmt::format("return {};\n", file_.call("overflow", "state", node.imm, neuron)));
  }

  void reduce(const Node& node) {
    const string& lane = lane_of(node.imm);
    const string& value = operand(node, 0).text;
    if (node.op == RANVIER_OP_REDUCE_SUM) {
      text_ +=
          file_.call("accumulate", '&' + out_.at(node.imm, lane), '&' + out_.at(node.imm, lane, "1"), value) +
          ";\n";
    } else {
      const char* helper = node.op == RANVIER_OP_REDUCE_MIN ? "min" : "max";
      text_ += out_.store(node.imm, file_.call(helper, out_.at(node.imm, lane), value), lane);
    }
  }

  Expression take(const Node& node, bool is_used) {
    if (site_.hook == RANVIER_FINISH) return {"sum"};
    const string due = out_.at(node.imm, lane_.target, out_.clock(out_.network.arrays[node.imm].width));
    Expression sum = is_used ? declare(due, node.imm) : Expression{};
    text_ += due + " = 0;\n";
    return sum;
  }

  Expression print(uint32_t i) {
    const Node& node = formula_.nodes[i];
    if (node.op == RANVIER_OP_TAKE) return take(node, uses_[i] != 0);
    if (uses_[i] == 0) return {};
    switch (node.op) {
      case RANVIER_OP_CONST: return {literal(node.imm)};
      case RANVIER_OP_LOAD:
        return declare(out_.at(node.imm, lane_of(node.imm), operand(node, 0).text), node.imm);
      case RANVIER_OP_LOAD_AT:
        return declare(out_.at(node.imm, "(uint32_t)" + operand(node, 0).operand(), operand(node, 1).text),
                       node.imm);
      case RANVIER_OP_SOURCE: return declare("(int32_t)" + lane_.source);
      case RANVIER_OP_TARGET: return declare("(int32_t)" + lane_.target);
      case RANVIER_OP_ITER: return declare("(int32_t)" + lane_.iter);
      case RANVIER_OP_STEP: return declare("(int32_t)(uint32_t)state->steps_done");
      case RANVIER_OP_CLOCK: return declare("(int32_t)" + out_.clock(node.imm));
      case RANVIER_OP_RANDOM: return declare(random(node.imm));
      case RANVIER_OP_STORE:
        text_ += out_.store(node.imm, operand(node, 0).text, lane_of(node.imm), operand(node, 1).text);
        break;
      case RANVIER_OP_CHECK_RANGE: check(node); break;
      case RANVIER_OP_REDUCE_SUM:
      case RANVIER_OP_REDUCE_MIN:
      case RANVIER_OP_REDUCE_MAX: reduce(node); break;
      default: {
        const Expression value = arithmetic(node);
        // Compilers warn of comparisons that a mask decides, if they see both in one expression.
        const bool is_mask = node.op == RANVIER_OP_AND || node.op == RANVIER_OP_OR;
        const bool is_inlined =
            uses_[i] == 1 && i != formula_.result && !is_mask && value.text.size() <= longest_inlined;
        return is_inlined ? value : declare(value.text);
      }
    }
    return {};
  }

  Routine& out_;
  const SourceFile& file_ = out_.file;
  const Formula& formula_;
  Site site_;
  const Lane& lane_;
  std::vector<uint32_t> uses_;
  std::vector<Expression> values_;
  string text_;
  uint32_t locals_ = 0;
};

}  // namespace

Statements print_formula(Routine& routine, const Formula& formula, Site site, const Lane& lane) {
  return FormulaPrinter(routine, formula, site, lane).run();
}

}  // namespace ranvier::kernels::c

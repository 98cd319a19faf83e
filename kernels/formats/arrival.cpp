#include "formats/arrival.hpp"

#include <algorithm>

namespace ranvier::kernels {
namespace {

// The pass as it runs on a synapse at which one instruction and the target's flag are 0.
class IdlePass {
 public:
  IdlePass(const core::ImageView& image, const core::Connection& connection, const core::Pass& pass,
           std::uint32_t zero)
      : code_(core::slice(image.code, pass.code)), known_(code_.size()), originals_(code_.size()) {
    for (std::uint32_t i = 0; i < code_.size(); ++i) {
      const auto [op, a, b, c, imm] = code_[i];
      core::Interval exact = core::is_arithmetic(op) ? core::exact_interval(code_, known_, i)
                             : op == RANVIER_OP_LOAD_FIELD
                                 ? core::bits_of(image.fields[connection.fields.first + imm])
                             : op == RANVIER_OP_CONST ? core::leaf_interval(code_[i])
                                                      : core::Interval{};
      const std::uint32_t copied = core::is_arithmetic(op) ? copied_operand(code_[i]) : core::none;
      if ((op == RANVIER_OP_EQ || op == RANVIER_OP_XOR) && is(a, known_[b].values.min) &&
          is(b, known_[a].values.min))
        exact = op == RANVIER_OP_EQ ? core::Interval{1, 1} : core::Interval{0, 0};
      if (copied != core::none) exact = known_[copied].values;
      originals_[i] = copied == core::none ? i : originals_[copied];
      known_[i] = {core::is_product(op) ? exact.clamped() : exact.wrapped(), !exact.fits()};
      const bool is_flag = op == RANVIER_OP_LOAD && std::cmp_equal(imm, pass.target_flag);
      if (i == zero || is_flag) known_[i].values = {0, 0};
    }
  }

  [[nodiscard]] bool does_nothing() const {
    return std::ranges::all_of(code_, [&](const core::Instruction& each) {
      if (each.op == RANVIER_OP_CHECK_EXACT && is(each.b, 0)) return true;
      if (core::is_check(each.op)) return !may_fail_check({&each, 1}, known_);
      if (each.op != RANVIER_OP_STORE_FIELD) return core::is_assertion(each.op) || !core::is_effect(each.op);
      const core::Instruction& stored = code_[originals_[each.a]];
      return stored.op == RANVIER_OP_LOAD_FIELD && stored.imm == each.imm;
    });
  }

 private:
  [[nodiscard]] bool is(std::uint32_t value, std::int64_t number) const {
    return known_[value].values.min == number && known_[value].values.max == number;
  }

  // The operand that an instruction passes on unchanged, or none.
  [[nodiscard]] std::uint32_t copied_operand(const core::Instruction& instruction) const {
    const auto [op, a, b, c, imm] = instruction;
    const auto is_below = [&](std::uint32_t x, std::uint32_t y) {
      return known_[x].values.max <= known_[y].values.min;
    };
    const auto pick = [&](bool first, bool second) { return first ? a : second ? b : core::none; };
    switch (op) {
      case RANVIER_OP_ADD:
      case RANVIER_OP_OR:
      case RANVIER_OP_XOR: return pick(is(b, 0), is(a, 0));
      case RANVIER_OP_SUB: return pick(is(b, 0), false);
      case RANVIER_OP_MIN: return pick(is_below(a, b), is_below(b, a));
      case RANVIER_OP_MAX: return pick(is_below(b, a), is_below(a, b));
      case RANVIER_OP_SELECT: return is(a, 0) ? c : known_[a].values.min > 0 ? b : core::none;
      default: return core::none;
    }
  }

  Code code_;
  std::vector<core::Known> known_;
  std::vector<std::uint32_t> originals_;  // the earliest instruction with the same value
};

bool stores_delay(const core::ImageView& image, const core::Connection& connection) {
  return std::ranges::any_of(core::slice(image.passes, connection.passes), [&](const core::Pass& pass) {
    return std::ranges::any_of(core::slice(image.code, pass.code), [&](const core::Instruction& store) {
      return store.op == RANVIER_OP_STORE_FIELD && std::cmp_equal(store.imm, connection.delay_field);
    });
  });
}

}  // namespace

std::optional<std::uint32_t> find_arrival_test(const core::ImageView& image,
                                               const core::Connection& connection, const core::Pass& pass) {
  constexpr std::size_t most_tries = 16;
  if (pass.source_flag == core::none || image.delays(connection).count() == 1 ||
      stores_delay(image, connection))
    return std::nullopt;
  const Code code = core::slice(image.code, pass.code);
  std::vector<bool> is_allowed = find_uniform(image, code), has_delay(code.size());
  std::vector<std::uint32_t> candidates;
  for (std::uint32_t i = 0; i < code.size(); ++i) {
    const auto [op, a, b, c, imm] = code[i];
    const std::vector<std::uint32_t> operands = operands_of(code[i]);
    has_delay[i] = op == RANVIER_OP_LOAD_FIELD
                       ? std::cmp_equal(imm, connection.delay_field)
                       : std::ranges::any_of(operands, [&](std::uint32_t k) { return has_delay[k]; });
    is_allowed[i] = is_allowed[i] || (op == RANVIER_OP_LOAD_FIELD && has_delay[i]) ||
                    (op == RANVIER_OP_LOAD && image.variables[imm].side == RANVIER_SOURCES) ||
                    (core::is_arithmetic(op) &&
                     std::ranges::all_of(operands, [&](std::uint32_t k) { return is_allowed[k]; }));
    if (is_allowed[i] && has_delay[i] && core::is_arithmetic(op)) candidates.push_back(i);
  }
  // A later value is 0 more often than those that it is made of.
  for (std::size_t tried = 0; tried < std::min(candidates.size(), most_tries); ++tried) {
    const std::uint32_t candidate = candidates[candidates.size() - 1 - tried];
    if (IdlePass(image, connection, pass, candidate).does_nothing()) return candidate;
  }
  return std::nullopt;
}

}  // namespace ranvier::kernels

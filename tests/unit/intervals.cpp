// What the proofs against overflow rest on.
#include "core/intervals.hpp"

#include "compiler/fan_in.hpp"
#include "support/harness.hpp"

using namespace test;
using core::Interval;

namespace {

int any_size(Dice& dice) {
  if (dice.one_in(6)) return dice.pick({INT_MIN, INT_MAX, 0, -1, 1, 31, 32});
  return dice.between(INT_MIN, INT_MAX) >> dice.between(0, 31);
}

Interval any_interval(Dice& dice) {
  const int a = any_size(dice), b = dice.one_in(3) ? a : any_size(dice);
  return {std::min(a, b), std::max(a, b)};
}

int member(Dice& dice, Interval values) {
  return dice.pick(
      {static_cast<int>(values.min), static_cast<int>(values.max), dice.between(values.min, values.max)});
}

}  // namespace

TEST_SUITE_BEGIN("intervals");

TEST_CASE("every result lies in its interval, and none wraps if that fits") {
  Dice dice(1);
  for (int round = 0; round < 200'000; ++round) {
    const int op = core::arithmetic_opcodes[dice.between(0, std::ssize(core::arithmetic_opcodes) - 1)],
              shift = dice.between(0, 62);
    const Interval a = any_interval(dice), b = any_interval(dice), c = any_interval(dice);
    const Interval exact = core::exact_interval(op, a, b, c, shift);
    const int x = member(dice, a), y = member(dice, b);
    const int result = core::compute(op, x, y, member(dice, c), shift);
    const bool is_inside = (core::is_product(op) ? exact.clamped() : exact.wrapped()).holds({result, result});
    const bool wraps_unseen = core::can_wrap(op) && exact.fits() && core::wrapped(op, x, y, result);
    if (!is_inside || wraps_unseen) FAIL("opcode ", op, " of ", x, " and ", y, " gives ", result);
  }
  CHECK(core::exact_interval(RANVIER_OP_MUL, {-3, 2}, {5, 7}, {}, 0).min == -21);
  CHECK(core::exact_interval(RANVIER_OP_SHL, {0, 255}, {6, 6}, {}, 0).max == 16320);
}

TEST_CASE("a decay keeps within the bounds of what decays") {
  Dice dice(2);
  for (int round = 0; round < 50'000; ++round) {
    const int shift = dice.pick({12, 30, 32});
    const int factor = dice.between(0, std::min<std::int64_t>(INT_MAX, std::int64_t{1} << shift));
    const auto product =
        static_cast<std::uint16_t>(dice.pick({RANVIER_OP_MULSHIFT_DOWN, RANVIER_OP_MULSHIFT_ZERO}));
    const std::vector<core::Instruction> code{{RANVIER_OP_LOAD},         {RANVIER_OP_LOAD},
                                              {RANVIER_OP_CONST},        {RANVIER_OP_ADD, 0, 1},
                                              {product, 3, 2, 0, shift}, {RANVIER_OP_SUB, 0, 4}};
    std::vector<core::Known> known{{any_interval(dice).clamped({-(1 << 30), 1 << 30})},
                                   {{0, dice.between(0, 1 << 20)}},
                                   {{factor, factor}}};
    known.resize(code.size());
    for (std::uint32_t i = 3; i < code.size(); ++i) known[i] = {core::exact_interval(code, known, i)};
    const int x = member(dice, known[0].values);
    const int kept = x - core::compute(product, x + member(dice, known[1].values), factor, 0, shift);
    if (!known[5].values.holds({kept, kept}) ||
        known[5].values.max > std::max<core::I64>(known[0].values.max, 0))
      FAIL(x, " decays to ", kept);
  }
}

TEST_CASE("a sum and its carries make the exact sum") {
  Dice dice(3);
  for (int round = 0; round < 10'000; ++round) {
    const int sum = any_size(dice);
    const core::I64 term = core::I64{any_size(dice)} * any_size(dice);
    REQUIRE(core::add(sum, static_cast<int>(term)) + (core::I64{core::carry_of(sum, term)} << 32) ==
            sum + term);
  }
}

TEST_CASE("the fan-in is the same whether synapses are listed or counted") {
  Dice dice(4);
  for (int round = 0; round < 300; ++round) {
    const auto targets = static_cast<std::uint32_t>(dice.between(1, 400));
    std::vector<std::uint32_t> counts(targets);
    compiler::FanIn whole(targets);
    for (int chunk = dice.between(0, 4); chunk > 0; --chunk) {
      std::vector<std::uint32_t> row(dice.between(0, 60));
      for (std::uint32_t& target : row) ++counts[target = dice.between(0, targets - 1)];
      compiler::FanIn part(targets);
      part.add(row);
      whole.add(part);
    }
    REQUIRE(whole.greatest() == std::ranges::max(counts));
  }
}

TEST_SUITE_END();

#include <Random123/philox.h>

#include <algorithm>
#include <climits>

#include "compiler/lowering.hpp"
#include "compiler/samplers.hpp"
#include "core/codec.hpp"
#include "core/philox.hpp"
#include "support/harness.hpp"

using namespace test;
using core::Instruction;

namespace {

const std::vector<core::Variable> variables{{.width = 1}, {.width = 1}, {.width = 3}};
const std::vector<core::Field> fields{{.width = 5, .is_signed = 1, .shift = 2}, {.offset = 5, .width = 7}};

// One lane's state, on which instructions run strictly in order.
struct Lane {
  std::array<std::array<int, 3>, 3> words{};
  std::uint64_t synapse = 0;
  int emitted = 0;

  void run(std::span<const Instruction> code) {
    std::vector<int> values(code.size());
    for (std::size_t i = 0; i < code.size(); ++i) {
      const auto [op, a, b, c, imm] = code[i];
      const auto word = [&, index = imm](int element) -> int& {
        return words[index][std::clamp(element, 0, static_cast<int>(variables[index].width) - 1)];
      };
      switch (op) {
        case RANVIER_OP_CONST: values[i] = imm; break;
        case RANVIER_OP_LOAD: values[i] = word(0); break;
        case RANVIER_OP_STORE: word(0) = values[a]; break;
        case RANVIER_OP_LOADX: values[i] = word(values[a]); break;
        case RANVIER_OP_STOREX: word(values[b]) = values[a]; break;
        case RANVIER_OP_LOAD_FIELD: values[i] = core::read_field(fields[imm], &synapse, {}); break;
        case RANVIER_OP_STORE_FIELD: core::write_field(fields[imm], &synapse, {}, values[a]); break;
        case RANVIER_OP_EMIT: emitted = core::add(emitted, values[a]); break;
        default: values[i] = core::compute(op, values[a], values[b], values[c], imm);
      }
    }
  }

  friend bool operator==(const Lane&, const Lane&) = default;
};

std::vector<Instruction> random_program(Dice& dice) {
  std::vector<Instruction> code{{RANVIER_OP_LOAD, 0, 0, 0, 0}};
  std::vector<std::uint16_t> usable{0};
  const auto operand = [&] { return usable[dice.between(0, std::ssize(usable) - 1)]; };
  while (code.size() < 40) {
    const int op = dice.one_in(2)
                       ? core::arithmetic_opcodes[dice.between(0, std::ssize(core::arithmetic_opcodes) - 1)]
                       : dice.pick({0, 0, 1, 2, 3, 4, 5, 6, 8});
    int imm = dice.between(0, op == RANVIER_OP_LOAD_FIELD || op == RANVIER_OP_STORE_FIELD ? 1 : 2);
    if (op == RANVIER_OP_CONST) imm = dice.pick({0, 0, 1, 1, 2, -1, 33, INT_MIN});
    code.push_back({static_cast<std::uint16_t>(op), operand(), operand(), operand(), imm});
    if (!core::is_effect(op)) usable.push_back(code.size() - 1);
  }
  return code;
}

}  // namespace

TEST_SUITE_BEGIN("microcode");

TEST_CASE("opcodes are defined at their edges") {
  using core::compute;
  CHECK(compute(RANVIER_OP_ADD, INT_MAX, 1, 0, 0) == INT_MIN);
  CHECK(compute(RANVIER_OP_DIV, -7, 2, 0, 0) == -3);
  CHECK(compute(RANVIER_OP_DIV, 7, 0, 0, 0) == 0);
  CHECK(compute(RANVIER_OP_DIV, INT_MIN, -1, 0, 0) == INT_MIN);
  CHECK(compute(RANVIER_OP_MULSHIFT_DOWN, -7, 1, 0, 1) == -4);
  CHECK(compute(RANVIER_OP_MULSHIFT_ZERO, -7, 1, 0, 1) == -3);
  CHECK(compute(RANVIER_OP_MULSHIFT_DOWN, INT_MIN, INT_MIN, 0, 31) == INT_MAX);
  CHECK(compute(RANVIER_OP_MULSHIFT_ZERO, INT_MIN, 3, 0, 0) == INT_MIN);
  CHECK(compute(RANVIER_OP_SHL, 1, 32, 0, 0) == 0);
  CHECK(compute(RANVIER_OP_SHR, -1, -1, 0, 0) == 0);
  CHECK(compute(RANVIER_OP_SHR, -1, 31, 0, 0) == 1);
  CHECK(compute(RANVIER_OP_SAR, -5, 99, 0, 0) == -1);
}

TEST_CASE("lowering keeps the meaning of a program") {
  for (int seed = 0; seed < 3000; ++seed) {
    Dice dice(seed);
    const std::vector<Instruction> code = random_program(dice);
    compiler::Draft draft;
    compiler::Lowering(draft).program(compiler::Graph(code, RANVIER_TARGET_PASS, variables, fields));
    Lane as_written{.synapse = static_cast<std::uint64_t>(dice.between(0, 4095))};
    for (auto& variable : as_written.words) {
      std::ranges::generate(variable, [&] { return dice.between(-2, 4); });
    }
    Lane lowered = as_written;
    as_written.run(code);
    lowered.run(draft.code);
    REQUIRE_MESSAGE(as_written == lowered, "seed ", seed);
  }
}

TEST_CASE("the order in which a plugin's compiler evaluates operands leaves no trace") {
  const auto lowered = [](const std::vector<Instruction>& code) {
    compiler::Draft draft;
    compiler::Lowering(draft).program(compiler::Graph(code, RANVIER_TARGET_PASS, variables, fields));
    const auto bytes = std::as_bytes(std::span(draft.code));
    return std::vector(bytes.begin(), bytes.end());
  };
  const Instruction emit{RANVIER_OP_EMIT, 4, 0, 0, 0};
  CHECK(lowered({{RANVIER_OP_RANDOM, 0, 0, 0, 0},
                 {RANVIER_OP_LOAD, 0, 0, 0, 1},
                 {RANVIER_OP_RANDOM, 0, 0, 0, 1},
                 {RANVIER_OP_ADD, 1, 2, 0, 0},
                 {RANVIER_OP_SUB, 0, 3, 0, 0},
                 emit}) == lowered({{RANVIER_OP_RANDOM, 0, 0, 0, 0},
                                    {RANVIER_OP_LOAD, 0, 0, 0, 1},
                                    {RANVIER_OP_ADD, 1, 0, 0, 0},
                                    {RANVIER_OP_RANDOM, 0, 0, 0, 1},
                                    {RANVIER_OP_SUB, 3, 2, 0, 0},
                                    emit}));
}

TEST_CASE("Philox agrees with its authors' library") {
  Dice dice(0);
  const auto word = [&] { return static_cast<unsigned>(dice.engine()()); };
  for (int round = 0; round < 200; ++round) {
    const r123::Philox4x32::ctr_type counter{{word(), word(), word(), word()}};
    const r123::Philox4x32::key_type key{{word(), word()}};
    const core::PhiloxBlock own =
        core::philox({{counter[0], counter[1], counter[2], counter[3]}}, core::U64{key[1]} << 32 | key[0]);
    CHECK(std::ranges::equal(own.word, r123::Philox4x32()(counter, key).v));
  }
}

TEST_CASE("a subset picks every candidate with its probability") {
  constexpr std::uint32_t candidates = 8;
  constexpr int rows = 40'000;
  for (const double probability : {0.0, 0.01, 0.24, 0.26, 0.9, 1.0}) {
    std::array<int, candidates> picks{};
    for (int row = 0; row < rows; ++row) {
      std::array<std::uint32_t, candidates> out{};
      const std::uint32_t count =
          compiler::draw_subset(7, row, 0, probability, candidates, candidates, out.data());
      for (std::uint32_t i = 0; i < count; ++i) ++picks.at(out[i]);
    }
    for (const int count : picks) {
      CHECK(std::abs(count - rows * probability) <= 4 * std::sqrt(rows * probability * (1 - probability)));
    }
  }
}

TEST_CASE("uniform draws cover their range evenly, even where 32 bits do not divide by it") {
  std::vector<int> drawn(60'000);
  compiler::draw_uniform(7, 0, 0, -1, 1, drawn.size(), drawn.data());
  for (const int value : {-1, 0, 1}) CHECK(std::abs(std::ranges::count(drawn, value) - 20'000) < 460);
  compiler::draw_uniform(7, 1, 0, INT_MIN, (1 << 30) - 1, drawn.size(), drawn.data());
  CHECK(std::abs(std::ranges::count_if(drawn, [](int value) { return value % 3 == 0; }) - 20'000) < 460);
}

TEST_SUITE_END();

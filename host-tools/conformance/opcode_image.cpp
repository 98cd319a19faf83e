#include "conformance/opcode_image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "image/profile.hpp"
#include "support/image_bytes.hpp"

namespace ranvier::conformance {
namespace {

using std::int32_t;
using std::uint16_t;
using std::uint32_t;

constexpr std::array<int32_t, 12> extremes{INT_MIN, INT_MIN + 1, -65537, -33, -1,    0,
                                           1,       2,           31,     32,  46341, INT_MAX};
constexpr uint32_t extreme_count = extremes.size();
constexpr uint32_t opcode_lanes = extreme_count * extreme_count;

// Operand 0 is a, 1 is b and 2 is c. Lanes cover every pair of a and b.
int32_t operand_in(uint32_t lane, uint32_t operand) {
  const std::array<uint32_t, 3> index{lane % extreme_count, lane / extreme_count, lane * 5 / 7};
  return extremes[index[operand] % extreme_count];
}

template <class T>
using GrowingTable = std::vector<T>;

class OpcodeImageWriter {
 public:
  explicit OpcodeImageWriter(const ranvier_capabilities& device) : device_(device) {}

  std::vector<std::uint64_t> write(const BoardProfile& board) {
    out_.profile = {to_record(board)};
    out_.profile[0].name = add_text(board.name);
    add_population();
    const std::array needed{RANVIER_OP_TAKE,   RANVIER_OP_LOAD_FIELD, RANVIER_OP_STORE_FIELD,
                            RANVIER_OP_SOURCE, RANVIER_OP_TARGET,     RANVIER_OP_ITER,
                            RANVIER_OP_RANDOM, RANVIER_OP_ADD};
    if (std::ranges::all_of(needed, [&](int op) { return has(op); })) add_connection();
    core::ImageView view;
    core::visit_sections([](auto& span, const auto& table) { span = table; }, view, out_);
    return image_bytes(view);
  }

 private:
  template <class T>
  static uint32_t count(const std::vector<T>& table) {
    return static_cast<uint32_t>(table.size());
  }

  [[nodiscard]] bool has(int op) const { return ranvier_has_opcode(&device_, op) != 0; }

  core::Range add_text(std::string_view text) {
    out_.text.insert(out_.text.end(), text.begin(), text.end());
    return {static_cast<uint32_t>(out_.text.size() - text.size()), static_cast<uint32_t>(text.size())};
  }

  int32_t add_variable(std::string_view name, uint32_t role = RANVIER_STATE, uint32_t width = 1,
                       uint32_t side = RANVIER_TARGETS) {
    out_.variables.push_back(
        {add_text(name), role, side, opcode_lanes, width, state_words_, INT_MIN, INT_MAX});
    state_words_ += opcode_lanes * width;
    return static_cast<int32_t>(out_.variables.size() - 1);
  }

  // Appends an instruction to the open program, and returns its value.
  uint16_t put(int op, std::array<uint16_t, 3> operands = {}, int32_t imm = 0) {
    std::fill(operands.begin() + core::operand_count(op), operands.end(), 0);
    out_.code.push_back({static_cast<uint16_t>(op), operands[0], operands[1], operands[2], imm});
    return static_cast<uint16_t>(out_.code.size() - 1 - program_start_);
  }

  core::Range end_program() {
    const uint32_t first = std::exchange(program_start_, count(out_.code));
    return {first, program_start_ - first};
  }

  void keep_result(int op, const std::array<uint16_t, 3>& operands = {}, int32_t imm = 0) {
    if (!has(op)) return;
    const bool shows_imm =
        core::has_immediate(op, core::Immediate::shift) || op == RANVIER_OP_RANDOM || op == RANVIER_OP_CLOCK;
    const int32_t result = add_variable(core::opcode_names[op] + (shows_imm ? fmt::format("_{}", imm) : ""));
    put(RANVIER_OP_STORE, {put(op, operands, imm)}, result);
  }

  std::array<uint16_t, 3> add_operands() {
    std::array<uint16_t, 3> values{};
    for (uint32_t operand = 0; operand < 3; ++operand) {
      values[operand] =
          put(RANVIER_OP_LOAD, {}, add_variable(std::string(1, static_cast<char>('a' + operand))));
      out_.variables.back().initial = count(out_.initial);
      for (uint32_t lane = 0; lane < opcode_lanes; ++lane) out_.initial.push_back(operand_in(lane, operand));
    }
    return values;
  }

  // The key is c, which has ties, and the mask is a. The results are kept by the next phase.
  void add_collectives(uint16_t key, uint16_t mask) {
    for (int op = 0; op < RANVIER_OPCODE_COUNT; ++op) {
      if (!core::is_collective(op) || !has(op)) continue;
      const auto scratch_with = [&](uint16_t value) {
        const int32_t variable = add_variable("", RANVIER_SCRATCH);
        put(RANVIER_OP_STORE, {value}, variable);
        return static_cast<uint32_t>(variable);
      };
      core::Collective collective{static_cast<uint32_t>(op), opcode_lanes / 4, core::is_top_k(op) ? 5U : 0U};
      collective.key = scratch_with(key);
      if (core::is_top_k(op)) collective.mask = scratch_with(mask);
      collective.result = add_variable("", RANVIER_SCRATCH);
      out_.collectives.push_back(collective);
    }
  }

  void add_population() {
    add_variable("spikes", core::role_spikes);
    accumulator_ = add_variable("da", RANVIER_ACCUMULATOR);
    const std::array<uint16_t, 3> operands = add_operands();
    for (const int op : core::arithmetic_opcodes) {
      for (const int32_t shift : core::has_immediate(op, core::Immediate::shift)
                                     ? std::vector{0, 13, core::max_product_shift}
                                     : std::vector{0})
        keep_result(op, operands, shift);
    }
    if (has(RANVIER_OP_STOREX) && has(RANVIER_OP_LOADX)) {
      const int32_t wide = add_variable("STOREX", RANVIER_STATE, 3);
      put(RANVIER_OP_STOREX, {operands[2], operands[1]}, wide);
      keep_result(RANVIER_OP_LOADX, operands, wide);
    }
    keep_result(RANVIER_OP_TARGET);
    keep_result(RANVIER_OP_STEP);
    keep_result(RANVIER_OP_CLOCK, {}, 7);
    for (const int32_t draw : {0, 6}) keep_result(RANVIER_OP_RANDOM, {}, draw);
    add_collectives(operands[2], operands[0]);
    if (!out_.collectives.empty()) out_.phases.push_back({end_program(), {0, count(out_.collectives)}});

    for (const core::Collective& collective : out_.collectives) {
      const uint16_t result = put(RANVIER_OP_LOAD, {}, static_cast<int32_t>(collective.result));
      put(RANVIER_OP_STORE, {result}, add_variable(core::opcode_names[collective.op]));
    }
    keep_result(RANVIER_OP_TAKE, {}, accumulator_);
    put(RANVIER_OP_EMIT, {put(RANVIER_OP_LOAD, {}, accumulator_ + 1)});  // a
    out_.phases.push_back({end_program(), {count(out_.collectives), 0}});
    out_.groups = {{.stream = 0x0123456789abcdef,
                    .name = add_text("opcodes"),
                    .size = opcode_lanes,
                    .rank = 1,
                    .shape = {opcode_lanes},
                    .graded = 1,
                    .variables = {0, count(out_.variables)},
                    .phases = {0, count(out_.phases)},
                    .cores = {0, 1}}};
    out_.cores = {{.neurons = {0, opcode_lanes}}};
  }

  // The sum of a random draw, the round and the lane's indices.
  uint16_t put_draw(std::initializer_list<int> indices) {
    uint16_t sum = put(RANVIER_OP_ADD, {put(RANVIER_OP_RANDOM, {}, 1), put(RANVIER_OP_ITER)});
    for (const int op : indices) sum = put(RANVIER_OP_ADD, {sum, put(op)});
    return sum;
  }

  // A recurrent connection with a repeated pass of each kind. Each row has a repeated pair, whose two
  // synapses must draw different numbers.
  void add_connection() {
    constexpr uint32_t index_bits = 8;
    constexpr uint32_t weight_bits = 13;
    constexpr uint32_t bits = index_bits + weight_bits;
    constexpr uint32_t row_synapses = 64 / bits;
    for (uint32_t source = 0; source < opcode_lanes; ++source) {
      const std::uint64_t target = source * 5 % (opcode_lanes - 1);
      out_.axons.push_back({source, source, row_synapses});
      out_.synmem.push_back(target | target << bits | (target + 1) << 2 * bits);
    }
    out_.segments = {{0, opcode_lanes, std::uint64_t{row_synapses} * opcode_lanes, 0, opcode_lanes, 0}};
    out_.fields = {{add_text("weights"), index_bits, weight_bits, 1, 2, -16384, 16380}};
    const int32_t trace = add_variable("source_draw", RANVIER_STATE, 1, RANVIER_SOURCES);

    put(RANVIER_OP_EMIT, {put(RANVIER_OP_LOAD_FIELD)});
    const core::Range weight = end_program();
    put(RANVIER_OP_STORE, {put_draw({RANVIER_OP_SOURCE})}, trace);
    out_.passes.push_back({.code = end_program(), .hook = RANVIER_SOURCE_PASS, .repeat = 2});
    put(RANVIER_OP_EMIT, {put_draw({RANVIER_OP_TARGET})});
    out_.passes.push_back({.code = end_program(), .hook = RANVIER_TARGET_PASS, .period = 2, .repeat = 3});
    const uint16_t draw = put_draw({RANVIER_OP_SOURCE, RANVIER_OP_TARGET});
    put(RANVIER_OP_STORE_FIELD, {put(RANVIER_OP_ADD, {draw, put(RANVIER_OP_LOAD_FIELD)})});
    out_.passes.push_back({.code = end_program(), .hook = RANVIER_SYNAPSE_PASS, .early = 1, .repeat = 2});
    out_.connections = {{.stream = 0xfedcba98ffffffff,
                         .words = opcode_lanes,
                         .name = add_text("passes"),
                         .source = 0,
                         .accumulator = static_cast<uint32_t>(accumulator_),
                         .addressing = RANVIER_INDEXED_ROWS,
                         .graded = 1,
                         .index_bits = index_bits,
                         .synapse_bits = bits,
                         .fields = {0, 1},
                         .variables = {static_cast<uint32_t>(trace), 1},
                         .passes = {0, count(out_.passes)},
                         .segments = {0, 1},
                         .weight = weight}};
  }

  const ranvier_capabilities& device_;
  core::Sections<GrowingTable> out_;
  uint32_t state_words_ = 0;
  uint32_t program_start_ = 0;
  int32_t accumulator_ = 0;
};

}  // namespace

Image opcode_image(const BoardProfile& board, const ranvier_capabilities& device) {
  return {OpcodeImageWriter(device).write(board), "the image of all opcodes"};
}

std::string operands_text(uint32_t lane) {
  return fmt::format(" (a = {}, b = {}, c = {})", operand_in(lane, 0), operand_in(lane, 1),
                     operand_in(lane, 2));
}

}  // namespace ranvier::conformance

#include "conformance/opcode_image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <ranvier/error.hpp>

#include "conformance/image_writer.hpp"

namespace ranvier::conformance {
namespace {

using std::int32_t;
using std::uint32_t;

constexpr std::array<int32_t, 12> extremes{INT_MIN, INT_MIN + 1, -65537, -33, -1,    0,
                                           1,       2,           31,     32,  46341, INT_MAX};
constexpr uint32_t extreme_count = extremes.size();
constexpr uint32_t operand_pairs = extreme_count * extreme_count;
constexpr uint32_t fewest_opcode_lanes = 4;

// Operand 0 is a, 1 is b and 2 is c. The pairs are those of a and b.
int32_t operand_in(uint32_t pair, int operand) {
  const std::array<uint32_t, 3> index{pair % extreme_count, pair / extreme_count, pair * 5 / 7};
  return extremes[index[operand] % extreme_count];
}

class OpcodePopulation {
 public:
  OpcodePopulation(const ranvier_capabilities& device, core::Range pairs)
      : device_(device), pairs_(pairs), out_("opcodes", pairs.count) {}

  OpcodeImage write(const BoardProfile& board) {
    const int32_t first_operand = add_operands();
    for (const int op : core::arithmetic_opcodes) {
      for (const int32_t shift : core::has_immediate(op, core::Immediate::shift)
                                     ? std::vector{0, 13, core::max_product_shift}
                                     : std::vector{0})
        keep_result(op, shift, core::operand_count(op));
    }
    if (has(RANVIER_OP_STOREX) && has(RANVIER_OP_LOADX)) {
      const int32_t wide = out_.add_variable("STOREX", {}, {.side = RANVIER_TARGETS, .width = 3});
      out_.put(RANVIER_OP_STOREX, operands_, wide);
      operand_counts_[wide] = 2;
      keep_result(RANVIER_OP_LOADX, wide, 2);
    }
    keep_result(RANVIER_OP_TARGET);
    keep_result(RANVIER_OP_STEP);
    keep_result(RANVIER_OP_CLOCK, 7);
    for (const int32_t draw : {0, 6}) keep_result(RANVIER_OP_RANDOM, draw);
    add_collectives();
    out_.emit(out_.load(first_operand));
    out_.end_phase();
    return {out_.image(board), pairs_.first, operand_counts_};
  }

 private:
  [[nodiscard]] bool has(int op) const { return ranvier_has_opcode(&device_, op) != 0; }

  // Returns the variable of a.
  int32_t add_operands() {
    std::array<int32_t, 3> variables{};
    for (int operand = 0; operand < 3; ++operand) {
      std::vector<int32_t> values(pairs_.count);
      for (uint32_t lane = 0; lane < pairs_.count; ++lane)
        values[lane] = operand_in(pairs_.first + lane, operand);
      variables[operand] = out_.add_variable(std::string(1, static_cast<char>('a' + operand)), values);
      operands_[operand] = out_.load(variables[operand]);
    }
    return variables[0];
  }

  void keep_result(int op, int32_t imm = 0, int shown_operands = 0) {
    if (!has(op)) return;
    const bool shows_imm =
        core::has_immediate(op, core::Immediate::shift) || op == RANVIER_OP_RANDOM || op == RANVIER_OP_CLOCK;
    const int32_t result =
        out_.add_variable(core::opcode_names[op] + (shows_imm ? fmt::format("_{}", imm) : ""));
    out_.store(result, out_.put(op, operands_, imm));
    if (shown_operands != 0) operand_counts_[result] = shown_operands;
  }

  // The key is c, which has ties, and the mask is a. The results are kept by the next phase.
  void add_collectives() {
    const auto add_scratch = [&] {
      return out_.add_variable("", {}, {.role = RANVIER_SCRATCH, .side = RANVIER_TARGETS});
    };
    const auto scratch_with = [&](ImageWriter::Value value) {
      const int32_t variable = add_scratch();
      out_.store(variable, value);
      return static_cast<uint32_t>(variable);
    };
    const uint32_t block = std::max(pairs_.count / 4, fewest_opcode_lanes);
    std::vector<core::Collective> collectives;
    for (int op = 0; op < RANVIER_OPCODE_COUNT; ++op) {
      if (!core::is_collective(op) || !has(op)) continue;
      core::Collective collective{static_cast<uint32_t>(op), block,
                                  core::is_top_k(op) ? std::min(5U, block / 2) : 0U};
      collective.key = scratch_with(operands_[2]);
      if (core::is_top_k(op)) collective.mask = scratch_with(operands_[0]);
      collective.result = add_scratch();
      collectives.push_back(collective);
    }
    if (!collectives.empty()) out_.end_phase(collectives);
    for (const core::Collective& collective : collectives) {
      const ImageWriter::Value result = out_.load(static_cast<int32_t>(collective.result));
      out_.store(out_.add_variable(core::opcode_names[collective.op]), result);
    }
  }

  const ranvier_capabilities& device_;
  core::Range pairs_;
  ImageWriter out_;
  std::array<ImageWriter::Value, 3> operands_{};
  std::map<uint32_t, int> operand_counts_;
};

}  // namespace

std::string OpcodeImage::operands_text(uint32_t variable, uint32_t lane) const {
  const auto found = operand_counts.find(variable);
  if (found == operand_counts.end()) return "";
  std::string text;
  for (int operand = 0; operand < found->second; ++operand) {
    text += fmt::format("{}{} = {}", operand == 0 ? " (" : ", ", static_cast<char>('a' + operand),
                        operand_in(first_pair + lane, operand));
  }
  return text + ')';
}

std::vector<OpcodeImage> opcode_images(const BoardProfile& board, const ranvier_capabilities& device) {
  const auto images_of = [&](uint32_t lanes) {
    std::vector<OpcodeImage> images;
    images.reserve(operand_pairs / lanes);
    for (uint32_t first = 0; first < operand_pairs; first += lanes)
      images.push_back(OpcodePopulation(device, {first, lanes}).write(board));
    return images;
  };
  for (const uint32_t lanes : {operand_pairs, 48U, 16U}) {
    try {
      return images_of(lanes);
    } catch (const InputError&) {
      continue;  // with fewer lanes
    }
  }
  return images_of(fewest_opcode_lanes);
}

}  // namespace ranvier::conformance

#include "emitter/range_test.hpp"

#include <fmt/format.h>

#include "ir/microcode.hpp"

namespace ranvier::kernels {
namespace {

bool loads_lane(const core::ImageView& image, const core::Instruction& instruction) {
  if (instruction.op != RANVIER_OP_LOAD) return false;
  const std::uint32_t side = image.variables[instruction.imm].side;
  return side == RANVIER_SOURCES || side == RANVIER_TARGETS;
}

// The most bits, with the sign, that the neurons' variables may have while no check can fail; or 0.
int safe_bits(const core::ImageView& image, const core::Connection& connection, Code code) {
  for (int bits = 31; bits >= 8; --bits) {
    const core::I64 half = core::I64{1} << (bits - 1);
    const auto read = [&](std::uint32_t i) -> core::Interval {
      if (code[i].op == RANVIER_OP_LOAD_FIELD)
        return core::bits_of(image.fields[connection.fields.first + code[i].imm]);
      return loads_lane(image, code[i]) ? core::Interval{-half, half - 1} : core::Interval{};
    };
    if (!may_fail_check(code, intervals_of(code, read))) return bits;
  }
  return 0;
}

}  // namespace

std::string emit_range_test(FunctionWriter& out, const Stage& stage) {
  const core::ImageView& image = out.program().image;
  const Code code = core::slice(image.code, stage.code);
  // A reduction changes variables during the pass.
  if (!has_checks(code) || std::ranges::any_of(code, core::is_reduction, &core::Instruction::op)) return "";
  const int bits = safe_bits(image, image.connections[stage.connection], code);
  if (bits == 0) return "";
  std::string text = "true";
  for (const core::Instruction& load : code) {
    if (!loads_lane(image, load)) continue;
    const core::Variable& variable = image.variables[load.imm];
    const bool of_sources = variable.side == RANVIER_SOURCES;
    const std::string start = of_sources ? out.group_start(load.imm) : out.tile_start(load.imm);
    const std::string count = of_sources ? out.integer("sources", variable.lanes) : "tile.count";
    text += fmt::format(" && all_fit({}, {}, {})", start, count, out.integer("safe_bits", bits));
  }
  return text;
}

}  // namespace ranvier::kernels

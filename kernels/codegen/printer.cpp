#include "codegen/printer.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

namespace ranvier::kernels {

using fmt::format;
using std::uint32_t;

struct Printer::Site {
  std::span<const core::Instruction> code;
  uint32_t hook;
  std::uint64_t stream;
  const core::Connection* connection;
};

namespace {

std::string value(uint32_t index) { return format("v{}", index); }

// From ADD to SELECT, with the operands as {0} to {2} and the immediate as {3}.
constexpr std::array arithmetic_patterns{"add({0}, {1})",
                                         "sub({0}, {1})",
                                         "mul({0}, {1})",
                                         "divide({0}, {1})",
                                         "product_down({0}, {1}, {3})",
                                         "product_toward_zero({0}, {1}, {3})",
                                         "lesser({0}, {1})",
                                         "greater({0}, {1})",
                                         "{0} & {1}",
                                         "{0} | {1}",
                                         "{0} ^ {1}",
                                         "{0} == {1}",
                                         "{0} < {1}",
                                         "shl({0}, {1})",
                                         "shr({0}, {1})",
                                         "sar({0}, {1})",
                                         "{0} != 0 ? {1} : {2}"};
static_assert(arithmetic_patterns.size() == RANVIER_OP_SELECT - RANVIER_OP_ADD + 1);

std::string arithmetic(std::span<const core::Instruction> code, const core::Instruction& instruction) {
  const auto [op, a, b, c, imm] = instruction;
  std::string text =
      format(fmt::runtime(arithmetic_patterns[op - RANVIER_OP_ADD]), value(a), value(b), value(c), imm);
  if (!core::is_product(op)) return text;
  const auto shrinks = [&, shift = imm](const core::Instruction& factor) {
    return factor.op == RANVIER_OP_CONST && std::abs(std::int64_t{factor.imm}) < std::int64_t{1} << shift;
  };
  return format("{}({})", imm >= 32 || shrinks(code[a]) || shrinks(code[b]) ? "static_cast<int>" : "saturate",
                text);
}

}  // namespace

const char* element_type(const Plane& plane, bool is_signed) {
  constexpr std::array types{"unsigned char", "signed char", "unsigned short", "short", "unsigned", "int"};
  return types[2 * std::countr_zero(plane.bytes) + (is_signed ? 1 : 0)];
}

std::string Printer::word(uint32_t home, const std::string& element, const std::string& lane) const {
  const device::Home& at = plan_.homes[home];
  if (at.resident >= 0) {
    return format("resident[{} + ({}) * {} + ({} - tile.first)]", at.resident, element, at.tiling.tile, lane);
  }
  return format("(state + {}LL + ({}) * {}LL)[{}]", at.offset, element, at.tiling.size, lane);
}

std::string Printer::variable(const core::Instruction& instruction, const Site& site) const {
  const core::Variable& record = image_.variables[instruction.imm];
  std::string element = "0";
  if (instruction.op == RANVIER_OP_TAKE) element = format("static_cast<int>(step % {})", record.width);
  if (instruction.op == RANVIER_OP_LOADX) {
    element = format("clamp_element({}, {})", value(instruction.a), record.width);
  }
  if (instruction.op == RANVIER_OP_STOREX) {
    element = format("clamp_element({}, {})", value(instruction.b), record.width);
  }
  if (record.side == RANVIER_UNIFORM) return format("unchanging(&{})", word(instruction.imm, element, "0"));
  return word(instruction.imm, element,
              record.side == RANVIER_SOURCES || site.hook == RANVIER_SOURCE_PASS ? "source" : "target");
}

std::string Printer::code_of(const core::Connection& connection, uint32_t field) const {
  const Plane& plane = rows_of(connection).fields[field];
  const bool is_signed = image_.fields[connection.fields.first + field].is_signed != 0;
  return format("reinterpret_cast<{}*>(synapses + {}LL)[at]", element_type(plane, is_signed), plane.offset);
}

std::string Printer::field_value(const core::Connection& connection, uint32_t field) const {
  const core::Field& record = image_.fields[connection.fields.first + field];
  return record.width == 0
             ? format("{}", record.min)
             : format("shl(static_cast<int>({}), {})", code_of(connection, field), record.shift);
}

std::string Printer::expression(const core::Instruction& instruction, const Site& site) const {
  const bool is_synapse = site.hook == RANVIER_SYNAPSE_PASS;
  const char* iter = site.hook == RANVIER_UPDATE ? "0" : "iter";
  switch (instruction.op) {
    case RANVIER_OP_CONST: return format("{}", instruction.imm);
    case RANVIER_OP_TAKE:
      if (site.hook == RANVIER_FINISH) return "sum";
      [[fallthrough]];
    case RANVIER_OP_LOAD:
    case RANVIER_OP_LOADX: return variable(instruction, site);
    case RANVIER_OP_LOAD_FIELD: return field_value(*site.connection, instruction.imm);
    case RANVIER_OP_SOURCE: return "source";
    case RANVIER_OP_TARGET: return "target";
    case RANVIER_OP_ITER: return iter;
    case RANVIER_OP_STEP: return "static_cast<int>(step)";
    case RANVIER_OP_CLOCK: return format("static_cast<int>(step % {})", instruction.imm);
    case RANVIER_OP_RANDOM:
      return format("random_bits({}ULL, step, {}, {}, {}, {}, {})", site.stream,
                    is_synapse || site.hook == RANVIER_SOURCE_PASS ? "source" : "0",
                    site.hook == RANVIER_SOURCE_PASS ? "0" : "target",
                    is_synapse ? "rows.ordinal(tile, source, at)" : "0", iter, instruction.imm);
    default: return arithmetic(site.code, instruction);
  }
}

std::string Printer::statement(uint32_t index, const Site& site) const {
  const core::Instruction& instruction = site.code[index];
  if (instruction.op == RANVIER_OP_STORE_FIELD) {
    const core::Field& field = image_.fields[site.connection->fields.first + instruction.imm];
    return format("{} = wrap_bits({} >> {}, {}, {});\n", code_of(*site.connection, instruction.imm),
                  value(instruction.a), field.shift, field.width, field.is_signed != 0);
  }
  if (core::is_effect(instruction.op)) {
    return format("{} = {};\n", variable(instruction, site), value(instruction.a));
  }
  std::string text = format("const int {} = {};\n", value(index), expression(instruction, site));
  if (instruction.op == RANVIER_OP_TAKE && site.hook == RANVIER_UPDATE) {
    text += variable(instruction, site) + " = 0;\n";
  }
  return text;
}

PrintedProgram Printer::program(core::Range code, uint32_t hook, std::uint64_t stream,
                                const core::Connection* connection) const {
  const Site site{core::slice(image_.code, code), hook, stream, connection};
  PrintedProgram printed;
  std::vector<bool> is_uniform;
  for (const core::Instruction& instruction : site.code) {
    const int op = instruction.op;
    const bool is_load = op == RANVIER_OP_LOAD || op == RANVIER_OP_LOADX;
    bool uniform = is_load ? image_.variables[instruction.imm].side == RANVIER_UNIFORM
                           : core::is_arithmetic(op) || op == RANVIER_OP_CONST ||
                                 (op >= RANVIER_OP_ITER && op <= RANVIER_OP_CLOCK);
    const std::array operands{instruction.a, instruction.b, instruction.c};
    for (int k = 0; k < core::operand_count(op); ++k) uniform = uniform && is_uniform[operands[k]];
    if (op == RANVIER_OP_EMIT) {
      printed.result = value(instruction.a);
    } else {
      (uniform ? printed.before : printed.body) += statement(static_cast<uint32_t>(is_uniform.size()), site);
    }
    is_uniform.push_back(uniform);
  }
  return printed;
}

}  // namespace ranvier::kernels

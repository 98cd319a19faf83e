#include "codegen/printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "codegen/check_printer.hpp"
#include "codegen/guards.hpp"

namespace ranvier::kernels {

using core::none;
using std::uint32_t;

namespace {

using Code = std::span<const core::Instruction>;

std::string value(uint32_t index) { return fmt::format("v{}", index); }

// From ADD to SELECT.
constexpr std::array function_names{"add",    "sub",     "mul",     "divide", "product", "product",
                                    "lesser", "greater", "bit_and", "bit_or", "bit_xor", "equal",
                                    "below",  "shl",     "shr",     "sar",    "choose"};
static_assert(function_names.size() == RANVIER_OP_SELECT - RANVIER_OP_ADD + 1);

std::string arithmetic(Code code, const core::Instruction& instruction) {
  const auto [op, a, b, c, imm] = instruction;
  if (op == RANVIER_OP_EQ && (is_constant(code[a], 0) || is_constant(code[b], 0))) {
    return fmt::format("is_zero({})", value(is_constant(code[a], 0) ? b : a));
  }
  if (op == RANVIER_OP_XOR && (is_constant(code[a], 1) || is_constant(code[b], 1))) {
    return fmt::format("flip({})", value(is_constant(code[a], 1) ? b : a));
  }
  std::string text = function_names[op - RANVIER_OP_ADD];
  if (core::is_product(op)) {
    const auto shrinks = [&, shift = imm](const core::Instruction& factor) {
      return factor.op == RANVIER_OP_CONST && std::abs(std::int64_t{factor.imm}) < std::int64_t{1} << shift;
    };
    text += fmt::format("<{}, {}, {}>", imm, op == RANVIER_OP_MULSHIFT_ZERO,
                        imm < 32 && !shrinks(code[a]) && !shrinks(code[b]));
  }
  if (op == RANVIER_OP_SELECT) return fmt::format("{}({}, {}, {})", text, value(a), value(b), value(c));
  return fmt::format("{}({}, {})", text, value(a), value(b));
}

std::vector<bool> find_uniform(const ShardView& image, Code code) {
  std::vector<bool> is_uniform;
  for (const core::Instruction& instruction : code) {
    const int op = instruction.op;
    bool uniform = is_load(instruction) ? image.variables[instruction.imm].side == RANVIER_UNIFORM
                                        : core::is_arithmetic(op) || op == RANVIER_OP_CONST ||
                                              (op >= RANVIER_OP_ITER && op <= RANVIER_OP_CLOCK);
    for (const uint32_t operand : operands_of(instruction)) uniform = uniform && is_uniform[operand];
    is_uniform.push_back(uniform);
  }
  return is_uniform;
}

}  // namespace

struct Printer::Site {
  Code code;
  uint32_t hook;
  std::uint64_t stream;
  const core::Connection* connection;
  bool skips_checks;
  uint32_t first_target;  // of a share
  std::map<const core::Instruction*, int> held_draws;
  std::vector<uint32_t> guards;  // of the instructions that are not printed yet
  std::optional<CheckPrinter> checks;

  [[nodiscard]] const char* lanes() const { return hook == RANVIER_SOURCE_PASS ? "source" : "target"; }
  [[nodiscard]] std::string logical_target() const {
    return first_target == 0 ? "target" : fmt::format("add(target, {})", first_target);
  }
};

const char* element_type(uint32_t bytes, bool is_signed) {
  constexpr std::array types{"unsigned char", "signed char", "unsigned short", "short", "unsigned", "int",
                             "U64",           "I64"};
  return types[2 * std::countr_zero(bytes) + (is_signed ? 1 : 0)];
}

std::string Printer::tile_start(uint32_t home) const {
  if (home == none) return "nullptr";
  const HomePlan& at = plan_.homes[home];
  if (at.resident >= 0) return fmt::format("resident + {}", at.resident);
  return fmt::format("state + {}LL + tile.index * {}LL", at.offset, at.tile_pitch);
}

std::string Printer::group_start(uint32_t home) const {
  if (home == none) return "nullptr";
  const HomePlan& at = plan_.homes[home];
  // Of a run that is copied, only the workers of its targets ask. Their tiles have the same numbers.
  if (plan_.groups[at.group].follows != none)
    return fmt::format("{} - tile.index / {} * {}", tile_start(home), at.tiling.copies, at.tiling.tile);
  if (at.resident >= 0) return fmt::format("resident + {}", at.resident);
  return fmt::format("state + {}LL + w.id * {}LL", at.offset, at.tiling.is_copied() ? at.tile_pitch : 0);
}

std::string Printer::tile_run(uint32_t home) const {
  const HomePlan& at = plan_.homes[home];
  if (at.resident >= 0) return tile_start(home);
  return fmt::format("state + {}LL + tile.index * {}LL", at.offset, at.width * at.tile_pitch);
}

std::string Printer::pitch(uint32_t home) const {
  const HomePlan& at = plan_.homes[home];
  return fmt::format("{}{}", at.element_pitch, at.resident >= 0 ? "" : "LL");
}

std::string Printer::due(uint32_t accumulator, const std::string& delay) const {
  if (plan_.fabric.places.contains(accumulator) && delay == "0")
    return tile_start(accumulator) + " + w.next_due()";
  return fmt::format("{0} + ring_element(static_cast<int>((step + 1) % {1}), {2}, {1}) * {3}",
                     tile_start(accumulator), plan_.homes[accumulator].width, delay, pitch(accumulator));
}

std::string Printer::access(const core::Instruction& instruction, const Site& site) const {
  const auto [op, a, b, c, variable] = instruction;
  const core::Variable& record = image_.variables[variable];
  const HomePlan& home = plan_.homes[variable];
  const bool stores = core::is_effect(op);
  if (home.held >= 0) return fmt::format("w.held[{} + round]{}", home.held, stores ? " = " + value(a) : "");
  if (op == RANVIER_OP_TAKE) {
    const std::string slot =
        plan_.fabric.places.contains(variable)
            ? "w.due"
            : fmt::format("static_cast<int>(step % {}) * {}", home.width, pitch(variable));
    if (plan_.folds.contains(variable) && !site.checks)
      return fmt::format("take_unfolded(w, target, {} + i)", tile_start(variable));
    const std::string taken = fmt::format("take(target, {} + {} + i)", tile_start(variable), slot);
    return record.holds_carries() ? fmt::format("has_carries ? {} : Wide(0)", taken) : taken;
  }
  const bool has_element = (op == RANVIER_OP_LOADX || op == RANVIER_OP_STOREX) && home.width > 1;
  const std::string element =
      has_element ? fmt::format("lesser(greater({}, 0), {})", value(stores ? b : a), home.width - 1) : "0";
  if (record.side == RANVIER_UNIFORM) return fmt::format("look_up(state + {}LL, {})", home.offset, element);
  if (record.side == RANVIER_SOURCES && site.hook != RANVIER_SOURCE_PASS) {
    if (!has_element) return fmt::format("({})[source]", group_start(variable));
    return fmt::format("gather(target, {} + source, {}, {}, 0)", group_start(variable), element,
                       pitch(variable));
  }
  const std::string own = fmt::format("{}, {} + i", site.lanes(), tile_start(variable));
  if (!has_element)
    return stores ? fmt::format("store({}, {})", own, value(a)) : fmt::format("load({})", own);
  return fmt::format("{}({}, {}, {}, {})", stores ? "scatter" : "gather", own, element, pitch(variable),
                     stores ? value(a) : "1");
}

std::string Printer::code_of(const core::Connection& connection, uint32_t field) const {
  const Plane& plane = rows_of(connection).fields[field];
  const bool is_signed = image_.fields[connection.fields.first + field].is_signed != 0;
  return fmt::format("reinterpret_cast<{}*>(state + {}LL) + at", element_type(plane.bytes, is_signed),
                     plane.offset / 4);
}

std::string Printer::field_value(const core::Connection& connection, uint32_t field) const {
  const core::Field& record = image_.fields[connection.fields.first + field];
  if (record.width == 0) return fmt::format("int{{{}}}", record.min);
  return fmt::format("shl(load(target, {}), {})", code_of(connection, field), record.shift);
}

std::string Printer::expression(const core::Instruction& instruction, const Site& site) const {
  const bool is_synapse = site.hook == RANVIER_SYNAPSE_PASS;
  const char* iter = site.hook == RANVIER_UPDATE ? "0" : "iter";
  switch (instruction.op) {
    case RANVIER_OP_CONST: return fmt::format("int{{{}}}", instruction.imm);
    case RANVIER_OP_TAKE:
      if (site.hook == RANVIER_FINISH) return "sum";
      [[fallthrough]];
    case RANVIER_OP_LOAD:
    case RANVIER_OP_LOADX:
    case RANVIER_OP_STORE:
    case RANVIER_OP_STOREX: return access(instruction, site);
    case RANVIER_OP_LOAD_FIELD: return field_value(*site.connection, instruction.imm);
    case RANVIER_OP_STORE_FIELD: {
      const core::Field& field = image_.fields[site.connection->fields.first + instruction.imm];
      std::string code = fmt::format("sar({}, {})", value(instruction.a), field.shift);
      if (field.width != rows_of(*site.connection).fields[instruction.imm].bytes * 8) {
        code = fmt::format("{0}(shl({1}, {2}), {2})", field.is_signed != 0 ? "sar" : "shr", code,
                           32 - field.width);
      }
      return fmt::format("store(target, {}, {})", code_of(*site.connection, instruction.imm), code);
    }
    case RANVIER_OP_SOURCE: return "source";
    case RANVIER_OP_TARGET: return site.logical_target();
    case RANVIER_OP_ITER: return iter;
    case RANVIER_OP_STEP: return "static_cast<int>(step)";
    case RANVIER_OP_CLOCK: return fmt::format("static_cast<int>(step % {})", instruction.imm);
    case RANVIER_OP_RANDOM:
      return fmt::format("{}{}ULL, step, {}, {}, {}, {}, {})",
                         site.held_draws.contains(&instruction)
                             ? fmt::format("held_draw(w, {} + 4 * round, ", site.held_draws.at(&instruction))
                             : "random_bits(",
                         site.stream, is_synapse || site.hook == RANVIER_SOURCE_PASS ? "source" : "0",
                         site.hook == RANVIER_SOURCE_PASS ? "0" : site.logical_target(),
                         is_synapse ? "rows.ordinal(tile, source, at)" : "0", iter, instruction.imm);
    default: return arithmetic(site.code, instruction);
  }
}

// What a select or a check still needs, in a branch that is taken only if some lane will choose it.
std::string Printer::guarded_block(uint32_t condition, uint32_t chosen, Site& site) const {
  if (site.guards[chosen] == none) return {};
  std::vector<uint32_t> needed;
  for (std::vector<uint32_t> open{chosen}; !open.empty();) {
    const uint32_t next = open.back();
    open.pop_back();
    if (std::exchange(site.guards[next], none) == none) continue;
    needed.push_back(next);
    std::ranges::copy(operands_of(site.code[next]), std::back_inserter(open));
  }
  std::ranges::sort(needed);
  std::string declarations;
  std::string statements;
  for (const uint32_t i : needed) {
    declarations += fmt::format("decltype(add({}, 0)) {} = 0;\n", site.lanes(), value(i));
    statements += fmt::format("{} = {};\n", value(i), expression(site.code[i], site));
  }
  if (site.checks) statements += site.checks->note_wraps(needed, declarations);
  return fmt::format("{}if (any({})) {{\n{}}}\n", declarations, value(condition), statements);
}

PrintedProgram Printer::program(core::Range code, uint32_t group, bool skips_checks) const {
  return print(code, group,
               {.hook = RANVIER_UPDATE, .stream = image_.groups[group].stream, .skips_checks = skips_checks});
}

PrintedProgram Printer::program(core::Range code, uint32_t hook, const core::Connection& connection) const {
  const uint32_t group = hook == RANVIER_SOURCE_PASS   ? connection.source
                         : hook == RANVIER_TARGET_PASS ? connection.target
                                                       : none;
  return print(code, group, {.hook = hook, .stream = connection.stream, .connection = &connection});
}

PrintedProgram Printer::print(core::Range code, uint32_t group, Site site) const {
  site.code = core::slice(image_.code, code);
  site.first_target = image_.portion(site.connection != nullptr ? site.connection->target : group).first;
  const std::vector<bool> is_uniform = find_uniform(image_, site.code);
  std::vector<bool> is_pinned = is_uniform;
  for (uint32_t i = 0; i < code.count; ++i) {
    const auto held = plan_.held_draws.find({group, site.stream, code.first + i});
    if (held == plan_.held_draws.end()) continue;
    site.held_draws[&site.code[i]] = held->second;
    is_pinned[i] = true;
  }
  site.guards = find_guards(site.code, is_pinned);
  if (!site.skips_checks && has_checks(site.code)) {
    const uint32_t size = image_.groups[group != none ? group : site.connection->target].size;
    site.checks.emplace(site.code, CheckedLanes{site.lanes(), size,
                                                site.hook == RANVIER_SOURCE_PASS ? 0 : site.first_target});
  }
  PrintedProgram printed;
  if (site.hook == RANVIER_UPDATE) printed.before = "const bool has_carries = may_have_carries(w);\n";
  for (uint32_t i = 0; i < site.code.size(); ++i) {
    const core::Instruction& instruction = site.code[i];
    if (site.guards[i] != none) continue;
    if (instruction.op == RANVIER_OP_SELECT)
      printed.body += guarded_block(instruction.a, instruction.b, site);
    if (instruction.op == RANVIER_OP_CHECK_EXACT && site.checks)
      printed.body += guarded_block(site.guards[instruction.a], instruction.a, site);
    if (core::is_assertion(instruction.op)) continue;
    if (instruction.op == RANVIER_OP_EMIT) {
      printed.result = value(instruction.a);
    } else if (core::is_effect(instruction.op)) {
      printed.body += expression(instruction, site) + ";\n";
    } else {
      (is_uniform[i] ? printed.before : printed.body) +=
          fmt::format("const auto {} = {};\n", value(i), expression(instruction, site));
    }
  }
  if (!site.checks) return printed;
  const auto region = site.hook == RANVIER_UPDATE ? plan_.safe_regions.find(group) : plan_.safe_regions.end();
  printed.body += site.checks->finish(region != plan_.safe_regions.end() ? &region->second : nullptr);
  return printed;
}

}  // namespace ranvier::kernels

#include "authoring/listing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <utility>

#include "support/text.hpp"

namespace ranvier::authoring {
namespace {

using std::uint32_t;

// Listings leave the "block_" off a collective's name, since the line goes on to give the blocks.
std::string opcode_name(int op) {
  const std::string name = boost::to_lower_copy(std::string(core::opcode_names[op]));
  return name.starts_with("block_") ? name.substr(name.find('_') + 1) : name;
}

// A connection's programs also read variables of its source and its target.
std::string variable_text(const core::ImageView& image, const core::Connection* reader, uint32_t index) {
  const std::string_view name = image.name(image.variables[index].name);
  if (index != 0 && image.carries_of(index - 1) == index)
    return "the carries of " + variable_text(image, reader, index - 1);
  if (name.empty()) return fmt::format("kept{}", index);
  for (const core::Group& group : image.groups) {
    if (reader != nullptr && group.variables.contains(index))
      return fmt::format("{}.{}", image.name(group.name), name);
  }
  return std::string(name);
}

std::string schedule_text(const core::ImageView& image, const core::Connection& connection,
                          const core::Pass& pass) {
  const auto named = [&](uint32_t variable) { return variable_text(image, &connection, variable); };
  std::string text = pass.early != 0 ? "early" : "late";
  if (pass.period != 1) text += fmt::format(", every {} steps", pass.period);
  if (pass.repeat != 1) text += fmt::format(", {} times", pass.repeat);
  if (pass.gate != core::none) text += ", while " + named(pass.gate);
  const char* joint = ", where ";
  for (const uint32_t flag : {pass.source_flag, pass.target_flag}) {
    if (flag != core::none) text += std::exchange(joint, " or ") + named(flag);
  }
  return text;
}

void add_phases(const core::ImageView& image, const core::Group& group, std::vector<Program>& all) {
  const std::string name(image.name(group.name));
  int number = 0;
  for (const core::Phase& phase : core::slice(image.phases, group.phases)) {
    std::string title = fmt::format("{} ({}), update", name, image.name(group.model));
    if (group.phases.count > 1) title += fmt::format(", phase {}", ++number);
    Program& program = all.emplace_back(Program{name, title, phase.code, RANVIER_UPDATE});
    for (const core::Collective& collective : core::slice(image.collectives, phase.collectives)) {
      const auto named = [&](uint32_t variable) { return variable_text(image, nullptr, variable); };
      program.afterwards.push_back(fmt::format(
          "then {} = {} of {}{}, in blocks of {}", named(collective.result),
          opcode_name(static_cast<int>(collective.op)), named(collective.key),
          collective.k == 0 ? "" : fmt::format(", {} among {}", collective.k, named(collective.mask)),
          collective.block));
    }
  }
}

void add_hooks(const core::ImageView& image, const core::Connection& connection, std::vector<Program>& all) {
  const std::string name(image.name(connection.name));
  const auto add = [&](core::Range code, uint32_t hook, const std::string& role) {
    if (code.count == 0) return;
    all.push_back({name, fmt::format("{} ({}), {}", name, image.name(connection.model), role), code, hook,
                   &connection});
  };
  add(connection.weight, RANVIER_WEIGHT, connection.graded != 0 ? "weight, times the payload" : "weight");
  add(connection.finish, RANVIER_FINISH, "finish");
  int number = 0;
  for (const core::Pass& pass : core::slice(image.passes, connection.passes)) {
    const char* domain = std::array{"sources", "targets", connection.has_slots() ? "slots" : "synapses", "",
                                    "its kernel"}[pass.hook - RANVIER_SOURCE_PASS];
    add(pass.code, pass.hook,
        fmt::format("pass {} over {}: {}", ++number, domain, schedule_text(image, connection, pass)));
  }
  for (const core::View& view : core::slice(image.views, connection.views))
    add(view.code, RANVIER_VIEW, fmt::format("view {}", image.name(view.name)));
}

bool is_float(const core::ImageView& image, const Program& program, uint32_t place) {
  const auto code = core::slice(image.code, program.code);
  const auto [op, a, b, c, imm] = code[place];
  const auto is_real_field = [&](const core::Instruction& each) {
    return core::has_immediate(each.op, core::Immediate::field) &&
           image.fields[program.connection->fields.first + each.imm].is_real != 0;
  };
  if (core::names_variable(op, program.hook)) return image.variables[imm].is_real();
  if (core::has_immediate(op, core::Immediate::field)) return is_real_field(code[place]);
  if (core::gives_float(op)) return true;
  // Any other value is known by its uses.
  for (uint32_t user = place + 1; user < code.size(); ++user) {
    const core::Instruction& use = code[user];
    const bool is_first = use.a == place, is_second = use.b == place && core::operand_count(use.op) > 1;
    if (core::takes_floats(use.op) && (is_first || is_second)) return true;
    if (core::stores_variable(use.op) && is_first && image.variables[use.imm].is_real()) return true;
    if (use.op == RANVIER_OP_STORE_FIELD && is_first && is_real_field(use)) return true;
  }
  return op == RANVIER_OP_SELECT && std::ranges::any_of(std::array{b, c}, [&](uint32_t side) {
           return core::gives_float(code[side].op);
         });
}

}  // namespace

std::vector<Program> programs_of(const core::ImageView& image, const std::string& object) {
  std::vector<Program> all;
  std::vector<std::string> known;
  const auto is_wanted = [&](core::Range name) {
    return known.emplace_back(image.name(name)) == object || object.empty();
  };
  for (const core::Group& group : image.groups) {
    if (!group.is_input() && is_wanted(group.name)) add_phases(image, group, all);
  }
  for (const core::Connection& connection : image.connections) {
    if (is_wanted(connection.name)) add_hooks(image, connection, all);
  }
  if (!object.empty() && std::ranges::count(known, object) == 0)
    refuse("the network has no population or connection {}{}", quote(object), suggestion(object, known));
  return all;
}

std::string value_text(const core::ImageView& image, const Program& program, uint32_t place, int bits) {
  return is_float(image, program, place) ? fmt::format("{:#}", core::as_float(bits)) : std::to_string(bits);
}

std::string instruction_text(const core::ImageView& image, const Program& program, uint32_t place) {
  const auto [op, a, b, c, imm] = image.code[program.code.first + place];
  std::vector<std::string> parts;
  if (core::has_immediate(op, core::Immediate::field)) {
    parts.emplace_back(image.name(image.fields[program.connection->fields.first + imm].name));
  } else if (op == RANVIER_OP_TAKE && program.hook == RANVIER_FINISH) {
    parts.emplace_back("the sum");
  } else if (core::has_immediate(op, core::Immediate::variable)) {
    parts.push_back(variable_text(image, program.connection, imm));
  }
  if (op == RANVIER_OP_LOAD_AT)
    return fmt::format("%{} = {} {}[%{}] of source %{}", place, opcode_name(op), parts[0], b, a);
  if (op == RANVIER_OP_LOADX || op == RANVIER_OP_STOREX)
    parts[0] += fmt::format("[%{}]", op == RANVIER_OP_LOADX ? a : b);
  const int operands = core::operand_count(op) - (op == RANVIER_OP_LOADX || op == RANVIER_OP_STOREX ? 1 : 0);
  for (int k = 0; k < operands; ++k) parts.push_back(fmt::format("%{}", std::array{a, b, c}[k]));
  using enum core::Immediate;
  if (const core::Immediate kind = core::opcodes[op].immediate;
      kind == value || kind == modulus || kind == draw || kind == shift)
    parts.push_back(op == RANVIER_OP_CONST && imm != 0 ? value_text(image, program, place, imm)
                                                       : std::to_string(imm));
  return fmt::format("{}{}{}{}", core::is_effect(op) ? "" : fmt::format("%{} = ", place), opcode_name(op),
                     parts.empty() ? "" : " ", fmt::join(parts, ", "));
}

}  // namespace ranvier::authoring

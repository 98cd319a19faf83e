#include "compiler/key_forms.hpp"

#include "compiler/lowering.hpp"

namespace ranvier::compiler {
namespace {

using Constants = std::map<std::uint32_t, std::int32_t>;  // by variable

void fold_loads(Programs& object, const Constants& constants, std::span<const core::Variable> variables,
                std::span<const core::Field> fields) {
  for (Program& program : object.programs) {
    bool has_changed = false;
    for (core::Instruction& instruction : program.code) {
      if (instruction.op != RANVIER_OP_LOAD || !constants.contains(instruction.imm)) continue;
      instruction = {RANVIER_OP_CONST, 0, 0, 0, constants.at(instruction.imm)};
      has_changed = true;
    }
    if (has_changed) program.code = linearize(Graph(program.code, program.settings.hook, variables, fields));
  }
}

Source folded(Source source, const Draft& draft, Constants constants, bool is_live) {
  for (const std::uint32_t flag : source.live_keys.live_flags) {
    constants[flag] = is_live ? 1 : 0;
    source.left_out.insert(flag);
  }
  for (Programs& group : source.groups) fold_loads(group, constants, source.variables, {});
  for (std::size_t i = 0; i < source.connections.size(); ++i) {
    fold_loads(source.connections[i], constants, source.variables,
               core::slice(std::span(draft.fields), draft.connections[i].fields));
  }
  return source;
}

}  // namespace

Source with_live_keys(Source source, const Draft& draft) {
  Constants constants;
  for (const auto& [index, form] : source.live_keys.forms) {
    const core::Variable& variable = source.variables[index];
    if (variable.min == variable.max) constants[index] = variable.min;
  }
  return folded(std::move(source), draft, std::move(constants), true);
}

Source with_fixed_keys(Source source, const Draft& draft) {
  Constants constants;
  for (const auto& [index, form] : source.live_keys.forms) {
    if (form.role != RANVIER_PARAMETER) continue;
    constants[index] = source.variables[index].fill;
    source.left_out.insert(index);
  }
  return folded(std::move(source), draft, std::move(constants), false);
}

}  // namespace ranvier::compiler

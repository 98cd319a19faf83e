#include <array>

#include "core/philox.hpp"
#include "core/verifier.hpp"

namespace ranvier::core {
namespace {

bool is_per_synapse(uint32_t hook) { return hook == RANVIER_WEIGHT || hook == RANVIER_SYNAPSE_PASS; }

// A source's own variables are private to its core: only a source pass sees its spike, and nothing else.
bool may_read(const ImageView& image, uint32_t index, const ProgramSite& site) {
  const Variable& variable = image.variables[index];
  if (variable.role == RANVIER_ACCUMULATOR || site.hook == RANVIER_VIEW) return false;
  if (site.connection != nullptr && site.connection->variables.contains(index)) {
    if (variable.side == RANVIER_UNIFORM || is_per_synapse(site.hook)) return true;
    return (variable.side == RANVIER_SOURCES) == (site.hook == RANVIER_SOURCE_PASS);
  }
  if (site.hook == RANVIER_SOURCE_PASS) return index == image.groups[site.connection->source].spikes();
  return site.target.variables.contains(index);
}

bool may_write(const ImageView& image, uint32_t index, const ProgramSite& site) {
  const Variable& variable = image.variables[index];
  if (variable.role > RANVIER_COUNTER && variable.role != RANVIER_SCRATCH) return false;
  if (site.hook == RANVIER_UPDATE) {
    return site.target.variables.contains(index) && variable.side == RANVIER_TARGETS;
  }
  if (!site.connection->variables.contains(index)) return false;
  return (site.hook == RANVIER_SOURCE_PASS && variable.side == RANVIER_SOURCES) ||
         (site.hook == RANVIER_TARGET_PASS && variable.side == RANVIER_TARGETS);
}

const char* verify_access(const ImageView& image, const Instruction& instruction, const ProgramSite& site) {
  const auto index = static_cast<uint32_t>(instruction.imm);
  const bool is_variable = index < image.variables.size();
  const bool is_field = site.connection != nullptr && index < site.connection->fields.count;
  switch (instruction.op) {
    case RANVIER_OP_LOAD:
    case RANVIER_OP_LOADX:
      if (is_variable && may_read(image, index, site)) return nullptr;
      return "a program reads a variable that its hook cannot see";
    case RANVIER_OP_STORE:
    case RANVIER_OP_STOREX:
      if (is_variable && may_write(image, index, site)) return nullptr;
      return "a program writes a variable that its hook may not change";
    case RANVIER_OP_LOAD_FIELD:
      if (is_field && (is_per_synapse(site.hook) || site.hook == RANVIER_VIEW)) return nullptr;
      return "a program reads a field that its hook cannot see";
    case RANVIER_OP_STORE_FIELD:
      if (is_field && site.hook == RANVIER_SYNAPSE_PASS && index != site.connection->delay_field &&
          image.fields[site.connection->fields.first + index].width != 0) {
        return nullptr;
      }
      return "a program writes a delay, a constant field, or a field outside a synapse pass";
    case RANVIER_OP_TAKE:
      if (site.hook == RANVIER_FINISH) return index == 0 ? nullptr : "a finish hook names an accumulator";
      if (site.hook == RANVIER_UPDATE && site.target.variables.contains(index) &&
          image.variables[index].role == RANVIER_ACCUMULATOR) {
        return nullptr;
      }
      return "a program reads an accumulator outside its neuron's update";
    default: return nullptr;
  }
}

bool suits_hook(const Instruction& instruction, uint32_t hook) {
  const Opcode& opcode = opcodes[instruction.op];
  const auto number = static_cast<uint32_t>(instruction.imm);
  if ((opcode.hooks >> hook & 1) == 0) return false;
  switch (opcode.immediate) {
    case Immediate::modulus: return instruction.imm >= 1;
    case Immediate::draw: return number < max_draws;
    case Immediate::check: return number < max_checks;
    case Immediate::shift: return number <= max_product_shift;
    default: return true;
  }
}

bool emits_suit_hook(uint32_t emits, const ProgramSite& site) {
  if (site.hook == RANVIER_TARGET_PASS) return emits <= 1;
  const bool silent =
      site.hook == RANVIER_SOURCE_PASS || site.hook == RANVIER_SYNAPSE_PASS || !site.last_phase;
  return emits == (silent ? 0 : 1);
}

}  // namespace

const char* verify_program(const ImageView& image, Range code, const ProgramSite& site) {
  if (!lies_in(code, image.code)) return "a program lies outside the code section";
  if (code.count > max_program_length) return "a program is too long";
  const auto program = slice(image.code, code);
  uint32_t emits = 0;
  for (uint32_t i = 0; i < program.size(); ++i) {
    const Instruction& instruction = program[i];
    if (!is_opcode(instruction.op) || opcodes[instruction.op].hooks == hooks::nowhere)
      return "a program has an unknown opcode";
    const std::array operands{instruction.a, instruction.b, instruction.c};
    for (int k = 0; k < 3; ++k) {
      const bool valid = k < operand_count(instruction.op)
                             ? operands[k] < i && !is_effect(program[operands[k]].op)
                             : operands[k] == 0;
      if (!valid) return "an instruction uses a value that is not computed before it";
    }
    if (instruction.op == RANVIER_OP_CHECK_EXACT && !can_wrap(program[instruction.a].op))
      return "a program checks an instruction that cannot wrap";
    if (!suits_hook(instruction, site.hook)) return "an instruction has no meaning in its hook";
    if (const char* cause = verify_access(image, instruction, site)) return cause;
    if (instruction.op == RANVIER_OP_EMIT) ++emits;
  }
  return emits_suit_hook(emits, site) ? nullptr : "a program does not emit as often as its hook requires";
}

}  // namespace ranvier::core

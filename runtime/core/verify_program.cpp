#include <array>

#include "core/philox.hpp"
#include "core/verifier.hpp"

namespace ranvier::core {
namespace {

constexpr uint32_t max_reductions = 64;  // in one pass; it bounds the time that verifying takes

bool is_per_synapse(uint32_t hook) { return hook == RANVIER_WEIGHT || hook == RANVIER_SYNAPSE_PASS; }

// The side of the variables that have a lane for each lane of a hook that is not per synapse.
uint32_t own_side(uint32_t hook) {
  return hook == RANVIER_SOURCE_PASS   ? RANVIER_SOURCES
         : hook == RANVIER_KERNEL_PASS ? RANVIER_TAPS
                                       : RANVIER_TARGETS;
}

bool may_read(const ImageView& image, uint32_t index, const ProgramSite& site) {
  const Variable& variable = image.variables[index];
  if (variable.role == RANVIER_ACCUMULATOR || site.hook == RANVIER_VIEW) return false;
  if (variable.side == RANVIER_TAPS && site.hook == RANVIER_WEIGHT) return false;
  if (site.connection != nullptr && site.connection->variables.contains(index))
    return variable.side == RANVIER_UNIFORM || is_per_synapse(site.hook) ||
           variable.side == own_side(site.hook);
  if (site.hook == RANVIER_SOURCE_PASS)
    return image.groups[site.connection->source].variables.contains(index);
  return site.hook != RANVIER_KERNEL_PASS && site.target.variables.contains(index);
}

bool is_state(const Variable& variable) {
  return variable.role <= RANVIER_COUNTER || variable.role == RANVIER_SCRATCH;
}

bool may_write(const ImageView& image, uint32_t index, const ProgramSite& site) {
  const Variable& variable = image.variables[index];
  const Range own = site.hook == RANVIER_UPDATE ? site.target.variables : site.connection->variables;
  return is_state(variable) && own.contains(index) && variable.side == own_side(site.hook) &&
         (site.hook == RANVIER_UPDATE || (is_pass(site.hook) && site.hook != RANVIER_SYNAPSE_PASS));
}

bool may_reduce(const ImageView& image, const Instruction& instruction, const ProgramSite& site) {
  const Variable& variable = image.variables[instruction.imm];
  return is_state(variable) && site.connection->variables.contains(instruction.imm) &&
         variable.side != RANVIER_UNIFORM &&
         variable.width == (instruction.op == RANVIER_OP_REDUCE_SUM ? 2 : 1);
}

// The order of synapses must not matter, so nothing else in the pass may touch what a reduction folds into.
bool are_reductions_apart(std::span<const Instruction> program, const ProgramSite& site) {
  uint32_t reductions = 0;
  for (const Instruction& reduction : program) {
    if (!is_reduction(reduction.op)) continue;
    const auto index = static_cast<uint32_t>(reduction.imm);
    if (++reductions > max_reductions || index == site.source_flag || index == site.target_flag) return false;
    for (const Instruction& other : program) {
      if (other.op != reduction.op && names_variable(other.op, site.hook) && other.imm == reduction.imm)
        return false;
    }
  }
  return true;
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
    case RANVIER_OP_LOAD_AT:
      if (is_variable && site.connection != nullptr && site.connection->variables.contains(index) &&
          image.variables[index].side == RANVIER_SOURCES && site.hook != RANVIER_FINISH) {
        return nullptr;
      }
      return "a program reads at a source what is no per-source variable of its connection";
    case RANVIER_OP_REDUCE_SUM:
    case RANVIER_OP_REDUCE_MIN:
    case RANVIER_OP_REDUCE_MAX:
      if (is_variable && may_reduce(image, instruction, site)) return nullptr;
      return "a program reduces into a variable that does not suit it";
    case RANVIER_OP_LOAD_FIELD:
      if (is_field && (is_per_synapse(site.hook) || site.hook >= RANVIER_VIEW)) return nullptr;
      return "a program reads a field that its hook cannot see";
    case RANVIER_OP_STORE_FIELD:
      if (is_field && image.is_changeable(*site.connection, index) &&
          site.hook == (site.connection->addressing == RANVIER_SHARED_KERNEL ? RANVIER_KERNEL_PASS
                                                                             : RANVIER_SYNAPSE_PASS)) {
        return nullptr;
      }
      return "a program writes a field that is fixed, or that its hook may not change";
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
  const bool silent = is_pass(site.hook) || !site.last_phase;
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
  if (!are_reductions_apart(program, site)) return "a pass uses a variable that it also reduces into";
  return emits_suit_hook(emits, site) ? nullptr : "a program does not emit as often as its hook requires";
}

}  // namespace ranvier::core

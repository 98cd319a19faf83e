#include "compiler/hook_rules.hpp"

#include <algorithm>
#include <filesystem>

#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

using std::uint32_t;

// By ranvier_hook and by ranvier_side.
constexpr std::array hook_names{"step",        "weight",       "finish hook", "source pass",
                                "target pass", "synapse pass", "view",        "kernel pass"};
constexpr std::array lane_names{"", "source", "target", "tap of the kernel"};
constexpr std::array pass_names{"", "source pass", "target pass", "kernel pass"};

class RuleChecker {
 public:
  RuleChecker(const ranvier_program& program, const HookOwner& owner) : program_(program), owner_(owner) {}

  void run() {
    check_schedule();
    for (at_ = 0; at_ < program_.length; ++at_) {
      const core::Instruction& instruction = program_.code[at_];
      const int op = instruction.op;
      if (!core::is_opcode(op)) refuse("it uses opcode {}, which does not exist", op);
      if (core::is_assertion(op)) refuse("it uses opcode {}, which is the compiler's", op);
      if (core::names_variable(op, hook_)) check_variable(instruction);
      if (core::has_immediate(op, core::Immediate::field)) check_field(instruction);
      const unsigned hooks = core::opcodes[op].hooks;
      if (hooks != core::hooks::nowhere && (hooks >> hook_ & 1) == 0) refuse_opcode(op);
    }
  }

 private:
  // An instruction without a line belongs to the statement of the next that has one.
  [[noreturn]] void fail(const std::string& cause) const {
    const std::span lines(program_.lines, program_.line_count);
    const auto next = std::ranges::lower_bound(lines, at_, {}, &ranvier_source_line::instruction);
    const ranvier_source_line& origin = program_.origin;
    const ranvier_source_line& line = next != lines.end() ? *next : origin;
    const std::string place =
        line.file == nullptr
            ? ""
            : fmt::format("{}:{}: ", std::filesystem::path(line.file).filename().string(), line.line);
    const bool starts_elsewhere = origin.file != nullptr && origin.line != line.line;
    refuse("{}its {}{} {}", place, hook_names[hook_],
           starts_elsewhere ? fmt::format(" of line {}", origin.line) : "", cause);
  }

  [[nodiscard]] std::string name_of(core::Range name) const { return quote(owner_.image.name(name)); }
  [[nodiscard]] bool is_per_synapse() const {
    return hook_ == RANVIER_WEIGHT || hook_ == RANVIER_SYNAPSE_PASS;
  }
  [[nodiscard]] uint32_t own_side() const {
    return hook_ == RANVIER_SOURCE_PASS   ? RANVIER_SOURCES
           : hook_ == RANVIER_KERNEL_PASS ? RANVIER_TAPS
                                          : RANVIER_TARGETS;
  }

  void check_schedule() {
    if (!core::is_pass(hook_)) return;
    if (hook_ == RANVIER_SOURCE_PASS && owner_.sources == 0)
      fail("has no sources, since 'from' is not given");
    if (hook_ == RANVIER_SYNAPSE_PASS && owner_.addressing == RANVIER_NO_SYNAPSES) fail("has no synapses");
    if (hook_ == RANVIER_KERNEL_PASS && owner_.addressing != RANVIER_SHARED_KERNEL)
      fail("needs a shared kernel. Other synapses learn in a synapse pass");
    const auto require = [&](std::int32_t index, uint32_t side, const char* use, const char* kind) {
      if (index == RANVIER_NO_VARIABLE) return;
      const core::Variable& variable = variable_at(index);
      if (!owner_.variables.contains(index) || variable.side != side)
        fail(fmt::format("has {} as its {}, which must be {} of the connection", name_of(variable.name), use,
                         kind));
    };
    require(program_.gate, RANVIER_UNIFORM, "gate", "a live parameter");
    require(program_.source_flag, RANVIER_SOURCES, "source flag", "a per-source variable");
    require(program_.target_flag, RANVIER_TARGETS, "target flag", "a per-target variable");
  }

  [[nodiscard]] const core::Variable& variable_at(uint32_t index) const {
    if (index >= owner_.image.variables.size()) fail("uses a variable that does not exist");
    return owner_.image.variables[index];
  }

  void check_variable(const core::Instruction& instruction) const {
    const core::Variable& variable = variable_at(instruction.imm);
    const std::string name = name_of(variable.name);
    const bool is_own = owner_.variables.contains(instruction.imm);
    if (instruction.op == RANVIER_OP_TAKE || core::is_reduction(instruction.op)) return;
    if (core::stores_variable(instruction.op)) return check_store(variable, name, is_own);
    if (hook_ == RANVIER_VIEW) fail(fmt::format("reads {}, and a view has only fields", name));
    if (is_own) return check_own_load(variable, name, instruction.op == RANVIER_OP_LOAD_AT);
    if (hook_ == RANVIER_KERNEL_PASS)
      fail(fmt::format("reads {}, which belongs to a neuron. Sum it over the tap's synapses first", name));
    if (hook_ == RANVIER_SOURCE_PASS && !owner_.source_variables.contains(instruction.imm))
      fail(fmt::format(
          "reads {} of the target neuron, and a source has many targets. Take its sum, minimum or "
          "maximum over the source's synapses first",
          name));
  }

  void check_own_load(const core::Variable& variable, const std::string& name, bool has_source) const {
    if (variable.side == RANVIER_UNIFORM || is_per_synapse() || variable.side == own_side()) return;
    const bool can_choose_source = hook_ == RANVIER_TARGET_PASS && variable.side == RANVIER_SOURCES;
    if (can_choose_source && (has_source || owner_.sources == 1 || owner_.sources == owner_.targets)) return;
    if (can_choose_source) {
      fail(fmt::format(
          "reads {}, which has a value for each of {} sources, and there are {} targets. Say which "
          "source with at_source, or take a sum, minimum or maximum over the synapses first",
          name, owner_.sources, owner_.targets));
    }
    fail(
        fmt::format("reads {}, which has a value for each {}. Take its sum, minimum or maximum over the "
                    "synapses first",
                    name, lane_names[variable.side]));
  }

  void check_store(const core::Variable& variable, const std::string& name, bool is_own) const {
    if (variable.role == RANVIER_PARAMETER || variable.role == RANVIER_TABLE ||
        variable.side == RANVIER_UNIFORM)
      fail(fmt::format("sets {}, which is a parameter or a table. Keep what changes in a state variable",
                       name));
    if (!is_own)
      fail(fmt::format("sets {}, which belongs to a neuron. Add to the neuron's DA instead", name));
    if (hook_ == RANVIER_SYNAPSE_PASS) {
      fail(fmt::format(
          "sets {0}, which all synapses of a {1} share. Compute it as a sum, a minimum or a maximum "
          "over them, or set it in a {2}",
          name, lane_names[variable.side], pass_names[variable.side]));
    }
    if (hook_ != RANVIER_UPDATE && (!core::is_pass(hook_) || variable.side != own_side()))
      fail(fmt::format("sets {}, which only a {} may do", name, pass_names[variable.side]));
  }

  void check_field(const core::Instruction& instruction) const {
    if (static_cast<uint32_t>(instruction.imm) >= owner_.fields.count)
      refuse("a hook uses field {}, and there are {}", instruction.imm, owner_.fields.count);
    const core::Field& field = owner_.image.fields[owner_.fields.first + instruction.imm];
    const std::string name = name_of(field.name);
    if (instruction.op == RANVIER_OP_LOAD_FIELD) {
      if (is_per_synapse() || hook_ >= RANVIER_VIEW || field.width == 0) return;
      fail(fmt::format(
          "reads {}, which has a value for each synapse. Take its sum, minimum or maximum over the "
          "synapses first",
          name));
    }
    if (field.width == 0) fail(fmt::format("sets {}, whose bounds allow only one value. Widen them", name));
    const bool is_shared = owner_.addressing == RANVIER_SHARED_KERNEL;
    if (is_shared && hook_ != RANVIER_KERNEL_PASS) {
      fail(
          fmt::format("sets {}, which many pairs of neurons share. Sum their changes into another field, and "
                      "apply that in a kernel pass",
                      name));
    }
    if (!is_shared && hook_ != RANVIER_SYNAPSE_PASS)
      fail(fmt::format("sets {}, which only a synapse pass may do", name));
  }

  [[noreturn]] void refuse_opcode(int op) const {
    if (op == RANVIER_OP_SOURCE || op == RANVIER_OP_TARGET)
      fail(fmt::format("asks for the number of a {}, and has none",
                       op == RANVIER_OP_SOURCE ? "source" : "target"));
    if (op == RANVIER_OP_RANDOM || core::has_class(op, core::OpcodeClass::time)) {
      fail(fmt::format("uses {}, and must be a pure function. Store that in a variable or a field in a pass",
                       op == RANVIER_OP_RANDOM ? "a random number" : "the time"));
    }
    fail(fmt::format("uses the opcode {}, which has no meaning there", core::opcode_names[op]));
  }

  const ranvier_program& program_;
  const HookOwner& owner_;
  uint32_t hook_ = program_.hook;
  uint32_t at_ = core::none;  // the instruction that is being checked
};

}  // namespace

void check_hook_rules(const ranvier_program& program, const HookOwner& owner) {
  RuleChecker(program, owner).run();
}

}  // namespace ranvier::compiler

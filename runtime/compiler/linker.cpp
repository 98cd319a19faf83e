// Applies the overflow mode to each program, renumbers its variables and appends its microcode to the draft.
#include "compiler/linker.hpp"

#include "compiler/key_forms.hpp"
#include "compiler/lowering.hpp"
#include "compiler/overflow.hpp"
#include "image/fingerprint.hpp"
#include "image/notes.hpp"

namespace ranvier::compiler {
namespace {

using std::uint32_t;

class Linker {
 public:
  Linker(const Source& source, Draft& draft, const Bounds& bounds, bool is_unchecked)
      : source_(source),
        draft_(draft),
        bounds_(bounds),
        is_unchecked_(is_unchecked),
        numbers_(source.variables.size()) {}

  // Returns the error message of each overflow check, by the check's number.
  std::vector<std::string> run() {
    draft_.variables.clear();
    draft_.code.clear();
    draft_.phases.clear();
    draft_.collectives.clear();
    draft_.passes.clear();
    draft_.views.clear();
    for (uint32_t i = 0; i < draft_.groups.size(); ++i) {
      blame(source_.groups[i], draft_.groups[i].model, [&] { link_group(i); });
    }
    for (uint32_t i = 0; i < draft_.connections.size(); ++i) {
      blame(source_.connections[i], draft_.connections[i].model, [&] { link_connection(i); });
    }
    return std::move(messages_);
  }

  // [after run]
  [[nodiscard]] LiveKeys live_keys() const { return source_.live_keys.renumbered(numbers_); }

 private:
  void blame(const Programs& object, core::Range model, const std::function<void()>& action) {
    own_checks_.clear();
    try {
      action();
    } catch (const InputError& error) {
      object.keys.fail("", "plugin {}: {}", quote(draft_.view().name(model)), error.what());
    }
  }

  void add_variables(core::Range declared) {
    for (uint32_t i = declared.first; i < declared.end(); ++i) {
      if (source_.left_out.contains(i)) continue;
      const core::Variable& variable = source_.variables[i];
      numbers_[i] = next_index(draft_.variables);
      draft_.variables.push_back(variable);
      if (variable.role != RANVIER_ACCUMULATOR || !bounds_.needs_carries(i)) continue;
      draft_.variables.push_back({.name = {},
                                  .role = RANVIER_ACCUMULATOR,
                                  .side = RANVIER_TARGETS,
                                  .lanes = variable.lanes,
                                  .width = variable.width,
                                  .max = -1});
    }
  }

  [[nodiscard]] uint32_t number_of(std::int32_t declared) const {
    const auto index = static_cast<uint32_t>(declared);
    return index < numbers_.size() ? numbers_[index] : index;  // the verifier refuses what is out of range
  }

  std::int32_t number_check(const std::string& message) {
    const auto [found, is_new] = own_checks_.try_emplace(message, next_index(messages_));
    if (is_new) messages_.push_back(message);
    return static_cast<std::int32_t>(found->second);
  }

  Graph graph_of(const Programs& object, const Program& program, uint32_t index, core::Range fields) {
    std::vector<core::Instruction> code = apply_overflow(
        program, {is_unchecked_ ? Overflow::wrap : object.overflow, !is_unchecked_, source_, draft_, bounds_,
                  index, [&](const std::string& message) { return number_check(message); }});
    for (core::Instruction& instruction : code) {
      if (!core::names_variable(instruction.op, program.settings.hook)) continue;
      const bool takes_carries = instruction.op == RANVIER_OP_TAKE && instruction.b == 1;
      instruction.imm = static_cast<std::int32_t>(number_of(instruction.imm) + (takes_carries ? 1 : 0));
    }
    return {code, program.settings.hook, draft_.variables, core::slice(std::span(draft_.fields), fields)};
  }

  void link_group(uint32_t index) {
    const Programs& own = source_.groups[index];
    core::Group& group = draft_.groups[index];
    const uint32_t first_variable = next_index(draft_.variables);
    add_variables(own.variables);
    for (const auto& [part, whole] : source_.private_accumulators) {
      if (own.variables.contains(whole)) add_variables({part, 1});
    }
    group.phases = own.programs.empty()
                       ? core::Range{next_index(draft_.phases), 0}
                       : Lowering(draft_).phases(graph_of(own, own.programs[0], index, {}), group.size);
    group.variables = since(first_variable, draft_.variables);
  }

  void link_connection(uint32_t index) {
    const Programs& own = source_.connections[index];
    core::Connection& connection = draft_.connections[index];
    const uint32_t first_variable = next_index(draft_.variables);
    const uint32_t first_pass = next_index(draft_.passes);
    const uint32_t first_view = next_index(draft_.views);
    add_variables(own.variables);
    connection.variables = since(first_variable, draft_.variables);
    connection.accumulator = numbers_[source_.accumulators[index]];
    Lowering lowering(draft_);
    for (const Program& program : own.programs) {
      const ranvier_program& settings = program.settings;
      const core::Range code = lowering.program(graph_of(own, program, index, connection.fields));
      if (settings.hook == RANVIER_WEIGHT) {
        connection.weight = code;
      } else if (settings.hook == RANVIER_FINISH) {
        connection.finish = code;
      } else if (settings.hook == RANVIER_VIEW) {
        draft_.views.push_back({program.name, code});
      } else if (code.count != 0) {
        draft_.passes.push_back({code, settings.hook, settings.early != 0 ? 1U : 0U, settings.period,
                                 settings.repeat, number_of(settings.gate), number_of(settings.source_flag),
                                 number_of(settings.target_flag)});
      }
    }
    connection.passes = since(first_pass, draft_.passes);
    connection.views = since(first_view, draft_.views);
  }

  const Source& source_;
  Draft& draft_;
  const Bounds& bounds_;
  bool is_unchecked_;
  std::vector<uint32_t> numbers_;  // each declared variable's number in the image
  std::vector<std::string> messages_;
  std::map<std::string, uint32_t> own_checks_;  // the current object's checks, by message
};

}  // namespace

void link_unchecked(const Source& source, Draft& draft) {
  Linker(source, draft, Bounds(source, draft), true).run();
}

void link(const Source& source, Draft& draft, std::span<const uint32_t> fan_ins) {
  if (!source.live_keys.keys.empty() || !source.live_keys.live_flags.empty())
    link_unchecked(with_fixed_keys(source, draft), draft);
  Notes notes{hash_programs(draft.view()), {}};
  const Source live = with_live_keys(source, draft);
  const Bounds bounds(live, draft, fan_ins);
  Linker linker(live, draft, bounds, false);
  notes.findings = linker.run();
  notes.live_keys = linker.live_keys().encode();
  if (hash_programs(draft.view()) != notes.meanings || !notes.live_keys.empty())
    append(draft.text, notes.encode());
}

}  // namespace ranvier::compiler

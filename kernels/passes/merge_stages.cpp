// merge_stages: stages that differ only in their arguments share one function, so that a network of many
// populations compiles as quickly as one of few.
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void merge_stages(Compilation& c) {
  Program& program = c.program;
  if (program.inlines_stages) return;
  std::vector<Function> separate = std::exchange(program.functions, {});
  std::map<std::string, std::uint32_t> numbers;  // by signature and body
  for_all_stages(program, [&](Stage& stage) {
    for (Call* call : {&stage.call, &stage.unchecked_call, &stage.region_call, &stage.plain_call}) {
      if (call->function == none) continue;
      Function& own = separate[call->function];
      std::string text = own.body;
      for (const Parameter& parameter : own.parameters) text.append(parameter.type).append(parameter.name);
      const auto [found, is_new] = numbers.try_emplace(std::move(text), program.functions.size());
      if (is_new) {
        program.functions.push_back(std::move(own));
      } else {
        program.functions[found->second].uses.push_back(std::move(own.uses[0]));
      }
      *call = {found->second, static_cast<std::uint32_t>(program.functions[found->second].uses.size() - 1)};
    }
  });
}

}  // namespace ranvier::kernels::passes

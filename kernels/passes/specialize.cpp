// specialize: on a target that asks for it, compiles in every argument that is the same in all uses of its
// function.
#include <algorithm>

#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void specialize(Compilation& c) {
  Program& program = c.program;
  program.specializes = program.target.specializes;
  for (Function& function : program.functions) {
    for (std::size_t i = 0; program.specializes && i < function.parameters.size(); ++i) {
      function.parameters[i].is_constant =
          std::ranges::all_of(function.uses, [&](const auto& use) { return use[i] == function.uses[0][i]; });
    }
  }
}

}  // namespace ranvier::kernels::passes

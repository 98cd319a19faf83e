// inline_stages: on a target that specializes, makes the step one function, so that variables can stay in
// registers. A compiler takes tens of milliseconds over each stage, so a network of many keeps its calls, and
// `merge_stages` lets them share code.
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

void inline_stages(Compilation& c) {
  Program& program = c.program;
  std::size_t count = program.groups.size() + program.image.passes.size();
  for (std::uint32_t i = 0; i < program.connections.size(); ++i)
    count += c.storage_of(i) != nullptr && !c.traits_of(i).serves_all_sources ? 1 : 0;
  program.inlines_stages = program.target.specializes && count <= most_inlined_stages;
}

}  // namespace ranvier::kernels::passes

// inline_stages: on a target that specializes, makes the step one function, so that variables can stay in
// registers. A compiler takes tens of milliseconds over each stage, so a network of many keeps its calls, and
// `merge_stages` lets them share code.
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {

bool has_many_stages(const Compilation& c) {
  const core::ImageView& image = c.program.image;
  std::size_t count = image.groups.size() + image.passes.size();
  for (std::uint32_t i = 0; i < image.connections.size(); ++i)
    count += c.storage_of(i) != nullptr && !c.traits_of(i).serves_all_sources ? 1 : 0;
  return count > most_inlined_stages;
}

void inline_stages(Compilation& c) {
  c.program.inlines_stages = c.program.target.specializes && !has_many_stages(c);
}

}  // namespace ranvier::kernels::passes

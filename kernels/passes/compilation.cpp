#include "passes/compilation.hpp"

#include <ranvier/error.hpp>

#include "ir/checker.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels {

std::span<const Pass> all_passes() {
  using namespace passes;
  static constexpr Pass list[] = {
      {"build", &build},
      {"split_at_exchanges", &split_at_exchanges},
      {"choose_formats", &choose_formats},
      {"choose_layouts", &choose_layouts},
      {"replicate_sources", &replicate_sources},
      {"tile", &tile},
      {"pace_checks", &pace_checks},
      {"fuse_accumulators", &fuse_accumulators},
      {"space_exchanges", &space_exchanges},
      {"lay_out_synapses", &lay_out_synapses},
      {"watch_sums", &watch_sums},
      {"fuse_products", &fuse_products},
      {"replicate_source_state", &replicate_source_state},
      {"plan_reductions", &plan_reductions},
      {"route_spikes", &route_spikes},
      {"overlap", &overlap},
      {"fuse_row_passes", &fuse_row_passes},
      {"publish_source_state", &publish_source_state},
      {"defer_learning", &defer_learning},
      {"sink_source_passes", &sink_source_passes},
      {"schedule", &schedule},
      {"time_stages", &time_stages},
      {"plain_steps", &plain_steps},
      {"inline_stages", &inline_stages},
      {"tabulate_stages", &tabulate_stages},
      {"cache_draws", &cache_draws},
      {"allocate", &allocate},
      {"lower", &lower},
      {"merge_stages", &merge_stages},
      {"specialize", &specialize},
  };
  return list;
}

std::unique_ptr<Compilation> compile_step(const core::ImageView& image, Shard shard, const Target& target,
                                          const Options& options, const PassObserver& observe) {
  Program start{image, shard, target, options};
  if (!options.is_on("registers")) start.target.register_words = 0;
  if (!options.is_on("shared_memory")) start.target.shared_words = 0;
  if (!options.is_on("clusters")) start.target.cluster_workers = 0;
  // Each further attempt has one more refusal, and the most general formats never refuse late.
  for (decltype(Compilation::refusals) refusals;;) {
    auto c = std::make_unique<Compilation>(Compilation{.program = start, .refusals = refusals});
    for (const Pass& pass : all_passes()) {
      if (options.is_on(pass.name)) pass.run(*c);
      if (c->refusals.size() != refusals.size()) break;
      if (observe) observe(pass.name, c->program);
    }
    if (c->refusals.size() != refusals.size()) {
      refusals = c->refusals;
      continue;
    }
    if (const std::string fault = find_fault(c->program); !fault.empty())
      throw DeviceError("the step is scheduled wrongly, which is a fault of Ranvier's: " + fault);
    return c;
  }
}

GeneratedCode generate(const Compilation& compilation) {
  std::vector<std::string> files;
  files.reserve(compilation.storages.size());
  for (const auto& storage : compilation.storages) files.push_back(storage->device_file());
  return emit_program(compilation.program, std::move(files));
}

Program interpreter_program(const core::ImageView& image, Shard shard) {
  const Program start{image, shard, {.name = "interpreter"}, Options()};
  Compilation c{start};
  passes::build(c);
  passes::split_at_exchanges(c);
  return std::move(c.program);
}

}  // namespace ranvier::kernels

// Switches for the optimisations, none of which changes a result.
#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

namespace ranvier::kernels {

// Passes and formats go by their own names. docs/contributing/engines.md describes each.
inline constexpr auto optimisations = std::to_array<std::string_view>({"merged_csr",
                                                                       "bit_columns",
                                                                       "gemm",
                                                                       "space_exchanges",
                                                                       "cache_draws",
                                                                       "choose_layouts",
                                                                       "replicate_sources",
                                                                       "pace_checks",
                                                                       "fuse_accumulators",
                                                                       "plan_reductions",
                                                                       "overlap",
                                                                       "fuse_row_passes",
                                                                       "inline_stages",
                                                                       "registers",
                                                                       "invariants",
                                                                       "shared_memory",
                                                                       "merge_stages",
                                                                       "specialize",
                                                                       "prefetch",
                                                                       "skip_unused_work",
                                                                       "watch_sums",
                                                                       "tabulate_stages",
                                                                       "fuse_products",
                                                                       "replicate_source_state",
                                                                       "publish_source_state",
                                                                       "clusters",
                                                                       "skip_idle_synapses",
                                                                       "defer_learning",
                                                                       "sink_source_passes",
                                                                       "plain_steps"});

struct Options {
  // Reads RANVIER_DISABLE, a list of optimisations or "all". Throws InputError for an unknown name.
  static Options from_environment();

  [[nodiscard]] bool is_on(std::string_view optimisation) const { return !disabled.contains(optimisation); }

  std::set<std::string, std::less<>> disabled;
  bool times_stages = false;
  bool is_batched = false;  // several members run the program, each with its own copy of all that changes
};

}  // namespace ranvier::kernels

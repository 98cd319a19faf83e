// The passes. Each has a file of its name, whose first comment says what it does.
#pragma once

#include "passes/compilation.hpp"

namespace ranvier::kernels::passes {

constexpr std::size_t most_inlined_stages = 40;

void build(Compilation& c);
void split_at_exchanges(Compilation& c);
void choose_formats(Compilation& c);
void choose_layouts(Compilation& c);
void replicate_sources(Compilation& c);
void tile(Compilation& c);
void pace_checks(Compilation& c);
void fuse_accumulators(Compilation& c);
void space_exchanges(Compilation& c);
void lay_out_synapses(Compilation& c);
void watch_sums(Compilation& c);
void fuse_products(Compilation& c);
void replicate_source_state(Compilation& c);
void plan_reductions(Compilation& c);
void route_spikes(Compilation& c);
void overlap(Compilation& c);
void fuse_row_passes(Compilation& c);
void publish_source_state(Compilation& c);
void defer_learning(Compilation& c);
void sink_source_passes(Compilation& c);
void schedule(Compilation& c);
void time_stages(Compilation& c);
void plain_steps(Compilation& c);
void inline_stages(Compilation& c);
void tabulate_stages(Compilation& c);
void cache_draws(Compilation& c);
void allocate(Compilation& c);
void lower(Compilation& c);
void merge_stages(Compilation& c);
void specialize(Compilation& c);

// Empty if its update has no checks of overflow, or needs them in every step. With a `sum_limit`, it counts
// on the DAs that have carries to stay below that size.
std::optional<SafeRegion> safe_region_of(const core::ImageView& image, const core::Group& group,
                                         int sum_limit = 0);
void set_safe_region(Program& program, std::uint32_t group, const SafeRegion& region);

// Whether the network has more than `most_inlined_stages` stages of its own.
bool has_many_stages(const Compilation& c);

}  // namespace ranvier::kernels::passes

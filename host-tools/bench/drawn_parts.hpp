// The parts of the standard workloads that are too many for their files. Each is drawn from a fixed seed.
#pragma once

#include <ranvier/network.hpp>

namespace ranvier::benchmark {

void draw_conv2d(Network& network);
void draw_deep_conv(Network& network);
void draw_mlp(Network& network);
// Replaces the random connections of `brunel` with lists that have the paper's fixed in-degrees.
void draw_brunel_lists(Network& network);
void draw_polychron(Network& network);
void draw_fly(Network& network);
void draw_areas(Network& network);
void add_verdict(Network& network);

}  // namespace ranvier::benchmark

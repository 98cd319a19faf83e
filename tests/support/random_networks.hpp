#pragma once

#include "support/harness.hpp"

namespace test {

struct RandomNetwork {
  Network network;
  Inputs inputs;
  std::vector<std::string> fields;  // such as "c3.weights"
};

// Built-in models joined at random, with feedback loops and learning that rounds at random.
RandomNetwork random_builtin_network(std::uint64_t seed, std::uint64_t steps);
// The models of tests/plugins/chaos.cpp.
RandomNetwork random_chaos_network(std::uint64_t seed, std::uint64_t steps);
// As that, with rules that reduce, rewire, and run at arrival.
RandomNetwork random_rules_network(std::uint64_t seed, std::uint64_t steps);

// Small networks would otherwise never leave one worker or its fast memory, nor a machine its widest vectors.
Session start_divided(const Image& image, std::uint64_t seed);

}  // namespace test

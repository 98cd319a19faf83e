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
// Each of those kinds in turn, small enough for a board that is simulated clock by clock.
RandomNetwork small_random_network(std::uint64_t seed, std::uint64_t steps);

// RANVIER_TEST_SEEDS, or else the usual number.
std::uint64_t seed_count(std::uint64_t usual);
// With RANVIER_TEST_SHARD=I/N, a process takes every N-th seed from the I-th, so that N of them share a long
// run.
std::vector<std::uint64_t> seeds_from(std::uint64_t first, std::uint64_t count);

// Small networks would otherwise never leave one worker or its fast memory, nor a machine its widest vectors.
Session start_divided(const Image& image, std::uint64_t seed);

}  // namespace test

// Generated CPU code must build for Arm, where nothing of x86 may be left in it.
#include <cstdio>

#include "support/random_networks.hpp"
#include "support/steps.hpp"

using namespace test;

TEST_SUITE_BEGIN("arm");

TEST_CASE("a step with every opcode in every hook builds for 64-bit Arm") {
  Network network = random_chaos_network(1, 4).network;
  network.populations["cells"] = {{"model", "cuba_lif"}, {"shape", {100}}};
  network.connections["loop"] = {
      {"type", "random"}, {"from", "cells"}, {"to", "cells"}, {"probability", 0.1}, {"weights", 7}};
  const Image image = build(network);
  const std::string source = source_for(image, kernels::cpu_target(2));
  // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed
  FILE* compiler = popen("aarch64-linux-gnu-g++ -std=c++20 -O1 -w -c -x c++ -o /dev/null -", "w");
  REQUIRE(compiler != nullptr);
  CHECK(fputs(source.c_str(), compiler) >= 0);
  CHECK(pclose(compiler) == 0);
}

TEST_SUITE_END();

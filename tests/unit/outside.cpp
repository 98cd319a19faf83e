// Engines choose by shape, so a plugin from outside gets the very code of a built-in one.
#include "support/steps.hpp"

using namespace test;

TEST_SUITE_BEGIN("outside");

TEST_CASE("a plugin with the shape of dense gets the same code and SynMem, for a CPU and for a GPU") {
  const auto with = [](const char* type) {
    Network network = parse(R"(
      populations.a = {model = "poisson", shape = [600], probability = 0.1}
      populations.b = {model = "lif", shape = [500]})");
    network.connections["c"] = {
        {"type", type}, {"from", "a"}, {"to", "b"}, {"weights", Dice(1).tensor({500, 600}, 0, 255)}};
    return build(network);
  };
  const Image outside = with("matrix");
  const Image inside = with("dense");
  CHECK(std::ranges::equal(outside.view().synmem, inside.view().synmem));
  for (const kernels::Target& target :
       {kernels::cpu_target(1), kernels::cuda_target(1, 40'000), kernels::cuda_target(128, 40'000)}) {
    const kernels::GeneratedCode theirs = generate(*compile_for(outside, target)),
                                 ours = generate(*compile_for(inside, target));
    CHECK(theirs.source == ours.source);
    CHECK(theirs.arguments == ours.arguments);
  }
}

TEST_SUITE_END();

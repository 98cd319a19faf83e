// Engines choose by shape, so a plugin from outside gets the very code of a built-in one.
#include "codegen/generator.hpp"
#include "support/harness.hpp"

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
  for (const kernels::Hardware hardware :
       {kernels::Hardware{1, false, 0}, {1, true, 40'000}, {128, true, 40'000}}) {
    CHECK(kernels::generate(outside.view(), {outside.view(), hardware}) ==
          kernels::generate(inside.view(), {inside.view(), hardware}));
  }
}

TEST_SUITE_END();

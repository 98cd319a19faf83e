// Generated CUDA code must build, which needs no GPU.
#include "cuda/nvrtc.hpp"

#include "support/random_networks.hpp"

using namespace test;

namespace {

Network many_populations() {
  Network network;
  for (int i = 0; i < 12; ++i) {
    const std::string name = "p" + std::to_string(i);
    network.populations[name] = {{"model", "cuba_lif"}, {"shape", {40 + 30 * i}}, {"rest", -40 - i}};
    network.connections["to_" + name] = {{"type", "stdp"}, {"from", "p0"}, {"to", name}, {"weights", i}};
  }
  return network;
}

}  // namespace

TEST_SUITE_BEGIN("nvrtc");

TEST_CASE("kernels build for one block and for many, with and without shared memory") {
  const Network networks[] = {Network::load("examples/clp/network.toml"),
                              random_builtin_network(1, 4).network, random_chaos_network(1, 4).network,
                              parse(""), many_populations()};
  for (const Network& network : networks) {
    const Image image = build(network);
    for (const kernels::Hardware hardware :
         {kernels::Hardware{1, true, 40'000}, kernels::Hardware{9, true, 0},
          kernels::Hardware{40, true, 40'000}}) {
      CHECK(kernels::compile_for_gpu(image.view(), {image.view(), hardware},
                                     hardware.resident_words == 0 ? 75 : 90)
                .starts_with("\177ELF"));
    }
  }
}

TEST_SUITE_END();

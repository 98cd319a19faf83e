// Generated CUDA code must build, which needs no GPU.
#include "cuda/nvrtc.hpp"

#include "support/random_networks.hpp"

using namespace test;

TEST_SUITE_BEGIN("nvrtc");

TEST_CASE("kernels build for one block and for many, with and without shared memory") {
  const Network networks[] = {Network::load("examples/clp/network.toml"),
                              random_builtin_network(1, 4).network, random_chaos_network(1, 4).network,
                              parse("")};
  for (const Network& network : networks) {
    const Image image = build(network);
    for (const kernels::Hardware hardware :
         {kernels::Hardware{1, true, 40'000}, kernels::Hardware{9, true, 0}}) {
      CHECK(kernels::compile_for_gpu(image.view(), {image.view(), hardware}, hardware.workers == 1 ? 75 : 90)
                .starts_with("\177ELF"));
    }
  }
}

TEST_SUITE_END();

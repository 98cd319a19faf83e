// What only the driver of a GPU can tell.
#include <dlfcn.h>

#include <thread>

#include "support/harness.hpp"

using namespace test;

TEST_CASE("a session that ends on another thread gives back its memory" * doctest::test_suite("gpu_memory")) {
  // The tests do not link the driver, so that they start without it.
  const auto measure = reinterpret_cast<int (*)(std::size_t*, std::size_t*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemGetInfo_v2"));
  const auto free_mib = [&] {
    std::size_t free = 0, total = 0;
    REQUIRE(measure(&free, &total) == 0);
    return static_cast<std::int64_t>(free >> 20);
  };
  const Image image = build(parse(R"(
    inputs.x = {shape = [20000000], real = true}
    populations.p = {model = "lif", shape = [20000000]}
    operators.twice = {op = "polynomial", from = ["x"], a1 = 2})"));
  std::optional<Session> session(start(image));
  session->step(1);
  const std::int64_t in_use = free_mib();
  session.reset();
  const std::int64_t idle = free_mib();
  REQUIRE(idle - in_use > 300);

  session.emplace(start(image)).step(1);
  std::jthread([&] { session.reset(); }).join();
  CHECK(idle - free_mib() < 30);
}

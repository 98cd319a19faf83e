#include <cstdlib>

#include "clp/digits.hpp"
#include "support/harness.hpp"

using namespace test;

namespace {

int sum_of_magnitudes(const Tensor& tensor) {
  return std::accumulate(tensor.values.begin(), tensor.values.end(), 0,
                         [](int sum, int value) { return sum + std::abs(value); });
}

Network with_prototypes(int count) {
  Network network = Network::load("examples/clp/network.toml");
  network.populations["proto"]["shape"] = {count};
  network.populations["allocator"]["capacity"] = count;
  return network;
}

}  // namespace

TEST_SUITE_BEGIN("clp");

TEST_CASE("the digits give the recipe's exact outcome, even with the prototypes on several cores") {
  const clp::Digits digits("examples/clp/digits");
  for (const bool split : {false, true}) {
    const Network network = Network::load("examples/clp/network.toml");
    Session session = split ? start(build(network, small_cores(50)), 2) : start(build(network));
    digits.train(session);
    const clp::Score score = digits.test(session);
    CHECK(score.images == 596);
    CHECK(score.best == 580);
    CHECK(score.sure == 570);
    CHECK(session.counters() ==
          std::map<std::string, std::int64_t>{{"allocator.overflow", 0}, {"allocator.used", 111}});
    CHECK(sum_of_magnitudes(session.get("prototypes.weights")) == 199449);
    CHECK(sum_of_magnitudes(session.get("proto.good")) == 2378);
  }
}

TEST_CASE("a full pool counts its overflows, and recycling saves the last digits") {
  const clp::Digits digits("examples/clp/digits");
  for (const int recycle : {0, 1}) {
    Session session = start(build(with_prototypes(64)));
    session.set("allocator.recycle", {{}, {recycle}});
    digits.train(session);
    CHECK(session.counters().at("allocator.overflow") == (recycle != 0 ? 63 : 358));
    CHECK(100.0 * digits.test(session).best / 596 ==
          doctest::Approx(recycle != 0 ? 96.6 : 69.5).epsilon(0.001));
  }
}

TEST_SUITE_END();

// What the conformance cases leave out of learning_dense: chance, third factors and wrong rules.
#include <cmath>
#include <numeric>

#include "support/harness.hpp"

using namespace test;

namespace {

double mean(const Tensor& tensor) {
  return std::accumulate(tensor.values.begin(), tensor.values.end(), 0.0) /
         static_cast<double>(tensor.values.size());
}

Network learner(int sources, const std::string& keys) {
  return parse("inputs.x = {graded = true, shape = [" + std::to_string(sources) + R"(]}
    inputs.reward = {shape = [1], graded = true}
    populations.p = {model = "reward_lif", shape = [2], vth = 131071}
    connections.r = {type = "dense", from = "reward", to = "p.a_third_factor_in", weights = [[1], [0]], num_message_bits = 8}
    connections.c = {type = "learning_dense", from = "x", to = "p", weights = 0, )" +
               keys + "}");
}

}  // namespace

TEST_SUITE_BEGIN("learning");

TEST_CASE("a fraction of a weight is rounded without bias, and anew for each synapse and step") {
  for (const char* sign : {"", "-"}) {
    Session session = start(build(learner(5000, std::string("dw = '") + sign + "3*2^-3*u0'")));
    session.step(16);
    const Tensor weights = session.get("c.weights");
    CHECK(std::abs(mean(weights) - (*sign == '-' ? -6 : 6)) < 0.08);
    double variance = 0;
    for (const int weight : weights.values) variance += std::pow(std::abs(weight) - 6, 2) / 10'000;
    CHECK(variance == doctest::Approx(16 * 0.375 * 0.625).epsilon(0.06));
  }
}

TEST_CASE("a trace fades by its time constant on average") {
  Session session = start(build(learner(10'000, "dw = 'x0', x1_impulse = 100, x1_tau = 7.5, t_epoch = 3")));
  session.step(12, {{"x", {{1, 10'000}, std::vector(10'000, 1)}}});
  CHECK(std::abs(mean(session.get("c.x1")) - 100 * std::exp(-11 / 7.5)) < 0.04);
}

TEST_CASE("a third factor from the target neuron gates learning") {
  Session session = start(build(learner(1, "dt = '4*x0', dw = 'u0*t*y2', y2_from = 'reward'")));
  session.step(3, {{"x", {{2, 1}, {1, 1}}}});
  CHECK(session.get("c.weights").values == std::vector{0, 0});
  session.step(4, {{"reward", {{1, 1}, {96}}}});
  CHECK(session.get("c.weights").values == std::vector{8 * 96 / 32, 0});
  CHECK(session.get("c.y2").values == std::vector{0, 0});
}

TEST_CASE("a variable of the target can stand for its spikes") {
  Session session = start(build(learner(1, "dw = '5*y0', y0_from = 'reward'")));
  session.step(5, {{"reward", {{3, 1}, {1, 0, 9}}}});
  CHECK(session.get("c.weights").values == std::vector{10, 0});
}

TEST_CASE("without saturation, a spike counts only when its trace overflows") {
  Session session = start(build(learner(
      1,
      "dw = 'x0', x1_tau = 4294967295, num_message_bits = 8, graded_spike_cfg = 'add_without_saturation'")));
  session.step(3, {{"x", {{3, 1}, {100, 100, 100}}}});
  CHECK(session.get("c.x1").values == std::vector{150 - 127});
  CHECK(session.get("c.weights").values == std::vector{1, 1});
}

TEST_CASE("equal rules in other spellings give one image") {
  const auto hash = [](const std::string& rule) {
    return build(learner(1, "dw = '" + rule + "'")).map().hash;
  };
  CHECK(hash("x0*(5 - y1)") == hash("-x0*(y1-5)"));
  CHECK(hash("x0*(-y1+5)") == hash("(-1)*x0*(y1-5)"));
  CHECK(hash("12*y0*x1") == hash("2 * y0 * 3*2^1 * x1"));
  CHECK(hash("12*y0*x1") != hash("6*y0*x1"));
}

TEST_CASE("a wrong rule is refused at its place") {
  const auto refusing = [](const std::string& keys) { return refusal([&] { build(learner(1, keys)); }); };
  check_mentions(refusing("dw = 'x0 * z1'"), {"net.toml:6", "connections.c.dw", "character 6"});
  check_mentions(refusing("dw = 'x1*y1'"), {"no dependency"});
  check_mentions(refusing("dw = 'x0*-2*y1'"), {"needs brackets"});
  check_mentions(refusing("dw = '9*x0'"), {"9 * 2^0"});
  check_mentions(refusing("dw = '2^-8*x0'"), {"2^-8"});
  check_mentions(refusing("dw = '0.5*x0'"), {"powers of two"});
  check_mentions(refusing("dw = 'x0*u0'"), {"uK"});
  check_mentions(refusing("dw = 'x0*(y1'"), {"expected ')'"});
  check_mentions(refusing("dw = ''"), {"character 1"});
  check_mentions(refusing("dw = 'u0*w', dt = 'u1*t'"), {"u0 and u1"});
  check_mentions(refusing("t_epoch = 2"), {"at least one rule"});
  check_mentions(refusing("dw = 'x0', y1_from = 'dopamine'"), {"y1_from", "dopamine"});
}

TEST_SUITE_END();

// The example plugins, beside the equations that they stand for.
#include <algorithm>
#include <array>
#include <cmath>

#include "support/harness.hpp"

using namespace test;

namespace {

Session start_example(const Network& network) {
  const Plugins examples({home_folder() / "../examples/plugins"});
  return start(compile(network, examples, small_cores(3)));
}

}  // namespace

TEST_SUITE_BEGIN("examples");

TEST_CASE("depression follows Tsodyks and Markram") {
  Session session = start_example(parse(R"(
    inputs.x = {shape = [1]}
    populations.p = {model = "graded_vec", shape = [1], vth = 0}
    connections.c = {type = "depression", from = "x", to = "p", weights = 20000, use = 0.3, tau = 25}
    probes.p = {target = "p.spikes"})"));
  const Tensor spikes = Dice(1).tensor({300, 1}, 1, 1, 6);
  const std::vector<int> delivered = session.step(301, {{"x", spikes}}).at("p").data.values;
  double resources = 1;
  for (int t = 0; t < 300; ++t) {
    resources = 1 - (1 - resources) * std::exp(-1.0 / 25);
    const double released = spikes.values[t] * 0.3 * resources;
    resources -= released;
    CHECK(std::abs(delivered[t + 1] - 20000 * released) < 0.51);
  }
}

TEST_CASE("delayed_stdp pairs a spike with the time at which it arrives") {
  constexpr int fires = 40;
  for (const int leaves : {5, 12, 30, 38, 39, 45}) {
    Session session = start_example(parse(R"(
      inputs.x = {shape = [1]}
      inputs.teacher = {shape = [1]}
      populations.p = {model = "lif", shape = [4], du = 4095, dv = 4096, vth = 5000}
      connections.teach = {type = "dense", from = "teacher", to = "p", weights = 255, weight_exp = 6}
      [connections.c]
      type = "delayed_stdp"
      from = "x"
      to = "p"
      pre = 0
      post = [3, 2, 1, 0]
      delays = [29, 9, 1, 0]
      weights = 2000
      gain = 1024
      loss = 512
      keep = 0.5)"));
    const auto once = [](int step) {
      Tensor rows{{100, 1}, std::vector<int>(100)};
      rows.values[step - 1] = 1;
      return rows;
    };
    session.step(100, {{"x", once(leaves)}, {"teacher", once(fires - 1)}});
    std::vector<int> expected;
    for (const int delay : {0, 1, 9, 29}) {
      const int lead = fires - (leaves + 1 + delay);
      expected.push_back(2000 +
                         static_cast<int>(lead >= 0 ? std::ldexp(1024, -lead) : -std::ldexp(512, lead + 1)));
    }
    CHECK(session.get("c.weights").values == expected);
  }
}

TEST_CASE("izhikevich spikes with the equations, for three kinds of cell") {
  for (const auto [a, c, d] : {std::array{0.02, -65.0, 8.0}, {0.1, -65.0, 2.0}, {0.02, -50.0, 2.0}}) {
    Network network = parse(R"(
      inputs.x = {shape = [1]}
      connections.c = {type = "dense", from = "x", to = "p", weights = 96}
      probes.p = {target = "p.spikes"})");
    network.populations["p"] = {{"model", "izhikevich"}, {"shape", {1}}, {"a", a}, {"c", c}, {"d", d},
                                {"current", 4}};
    const std::vector<int> spikes =
        start_example(network).step(100, {{"x", {{100, 1}, std::vector(100, 1)}}}).at("p").data.values;
    double v = c;
    double u = 0.2 * v;
    std::vector<int> expected;
    for (int t = 0; t < 100; ++t) {
      for (int half = 0; half < 2; ++half)
        v = std::min(30.0, v + (0.04 * v * v + 5 * v + 140 - u + (t == 0 ? 4 : 10)) / 2);
      u += a * (0.2 * v - u) + (v >= 30 ? d : 0);
      expected.push_back(v >= 30 ? 1 : 0);
      if (v >= 30) v = c;
    }
    CHECK(std::ranges::count(expected, 1) > 2);
    CHECK(spikes == expected);
  }
}

TEST_CASE("hodgkin_huxley follows its equations in doubles") {
  Session session = start_example(parse(R"(
    populations.p = {model = "hodgkin_huxley", shape = [1], current = 400, ge = 20, gi = 30}
    probes.v = {target = "p.v"})"));
  const std::vector<float> found = session.step(400).at("v").data.reals;
  double v = -60, m = 0, h = 0, n = 0, ge = 20, gi = 30, worst = 0;
  const auto relax = [](double& x, double drive, double rate) {
    x = drive / rate + (x - drive / rate) * std::exp(-0.1 * rate);
  };
  const auto gate = [&](double& x, double alpha, double beta) { relax(x, alpha, alpha + beta); };
  for (const float recorded : found) {
    const double u = v + 63, sodium = 20000 * m * m * m * h, potassium = 6000 * n * n * n * n;
    relax(v, (400 - 600 + 50 * sodium - 90 * potassium - 80 * gi) / 200,
          (10 + sodium + potassium + ge + gi) / 200);
    gate(m, 0.32 * (13 - u) / std::expm1((13 - u) / 4), 0.28 * (u - 40) / std::expm1((u - 40) / 5));
    gate(h, 0.128 * std::exp((17 - u) / 18), 4 / (1 + std::exp((40 - u) / 5)));
    gate(n, 0.032 * (15 - u) / std::expm1((15 - u) / 5), 0.5 * std::exp((10 - u) / 40));
    ge *= std::exp(-0.1 / 5);
    gi *= std::exp(-0.1 / 10);
    worst = std::max(worst, std::abs(recorded - v));
  }
  CHECK(std::ranges::max(found) > 20);
  CHECK(worst < 0.1);
}

TEST_SUITE_END();

// The built-in learning rules on sparse wiring, with delays, and across a reset.
#include <fmt/ranges.h>

#include "support/harness.hpp"

using namespace test;

namespace {

constexpr int taught_steps = 80;
constexpr int taught_sources = 5;
constexpr int taught_targets = 4;

// The targets fire exactly as the input `teacher` did one step before, whatever `c` delivers to their other
// DA.
Network taught(const std::string& keys) {
  return parse(fmt::format(R"(inputs.x = {{shape = [5]}}
    inputs.teacher = {{shape = [4]}}
    populations.p = {{model = "reward_lif", shape = [4], du = 4095, dv = 4096, vth = 1, overflow = "saturate"}}
    connections.t = {{type = "static", from = "teacher", to = "p", one_to_one = true, weights = 9}}
    connections.c = {{from = "x", to = "p.a_third_factor_in", {}}})",
                           keys));
}

Tensor learnt(const std::string& keys, int sources_late_by = 0) {
  Dice dice(3);
  Tensor spikes = dice.tensor({taught_steps, taught_sources}, 1, 1, 4);
  spikes.values.insert(spikes.values.begin(), std::size_t{taught_sources} * sources_late_by, 0);
  spikes.values.resize(std::size_t{taught_steps} * taught_sources);
  Session session = start(build(taught(keys), small_cores(3)));
  session.step(taught_steps,
               {{"x", spikes}, {"teacher", dice.tensor({taught_steps, taught_targets}, 1, 1, 4)}});
  return session.get("c.weights");
}

constexpr const char* loihi_stdp =
    "type = 'learning_dense', dw = '2^-2*y0*x1 - 2^-2*x0*y1', x1_impulse = 16, x1_tau = 10, y1_impulse = 16, "
    "y1_tau = 10, t_epoch = 2, ";

}  // namespace

TEST_SUITE_BEGIN("learning_wiring");

TEST_CASE("each synapse of a sparse Loihi rule learns as it would in the full matrix") {
  const std::vector pre{0, 4, 2, 2, 3};
  const std::vector post{1, 3, 0, 3, 3};
  const Tensor full = learnt(std::string(loihi_stdp) + "weights = 20");
  const Tensor sparse = learnt(
      fmt::format("{}weights = 20, pre = {}, post = {}, delays = [0, 5, 1, 2, 9]", loihi_stdp, pre, post));
  std::vector<int> expected(full.values.size());
  for (std::size_t i = 0; i < pre.size(); ++i) {
    const int at = post[i] * taught_sources + pre[i];
    expected[at] = full.values[at];
  }
  CHECK(sparse.values == expected);
  CHECK(std::ranges::count(expected, 20) < 2);
}

TEST_CASE("a Loihi rule's synapse delivers after its delay") {
  Session session =
      start(build(taught("type = 'learning_dense', dw = 'y0', table = [[0, 1, 7, 3], [0, 2, 9, 0]]")));
  session.attach({"reward", "p.reward"});
  std::vector<int> expected(std::size_t{6} * taught_targets);
  expected[1 * taught_targets + 2] = 9;
  expected[4 * taught_targets + 1] = 7;
  CHECK(session.step(6, {{"x", {{1, taught_sources}, {1, 0, 0, 0, 0}}}}).at("reward").data.values ==
        expected);
}

TEST_CASE("a Loihi rule takes a wiring rule and distributions") {
  const Image image = build(
      taught(std::string(loihi_stdp) +
             "indegree = 2, weights = 'uniform_int(1, 99)', tag_1 = [-9, -1], delays = 'uniform_int(0, 8)'"));
  const Session session = start(image);
  for (const char* field : {"c.weights", "c.tag_1"})
    CHECK(std::ranges::count(session.get(field).values, 0) == taught_targets * (taught_sources - 2));
  check_mentions(refusal([] { build(taught(std::string(loihi_stdp) + "weights = 'uniform(0, 999)'")); }),
                 {"c.weights", "-256..255"});
}

// A trace rounds at random by the number of the step, so weights may differ by a count.
TEST_CASE("stdp with a delay learns as if its source had fired that much later") {
  const std::string rule =
      "type = 'stdp', weights = 9000, potentiation = 512, depression = 512, x_decay = 0.5, y_decay = 0.5";
  const Tensor delayed =
      learnt(rule + ", delays = [[0, 3, 7, 3, 0], [3, 3, 0, 7, 7], [7, 0, 0, 3, 3], [0, 7, 3, 3, 0]]");
  const Tensor delays =
      start(build(taught(rule +
                         ", delays = [[0, 3, 7, 3, 0], [3, 3, 0, 7, 7], [7, 0, 0, 3, 3], [0, 7, 3, 3, 0]]")))
          .get("c.delays");
  for (const int delay : {0, 3, 7}) {
    const Tensor late = learnt(rule, delay);
    const Tensor too_late = learnt(rule, delay + 1);
    int miss = 0;
    for (std::size_t i = 0; i < late.values.size(); ++i) {
      if (delays.values[i] != delay) continue;
      CHECK(std::abs(delayed.values[i] - late.values[i]) <= 1);
      miss = std::max(miss, std::abs(delayed.values[i] - too_late.values[i]));
    }
    CHECK(miss > 100);
  }
}

TEST_CASE("a reset restores the tags that the network names, and no weight") {
  for (const auto& [choice, first, second] :
       {std::tuple("none", 13, 5), {"tag_1", 3, 5}, {"tag_2", 13, 0}, {"both", 3, 0}}) {
    Session session =
        start(build(taught(fmt::format("type = 'learning_dense', weights = 0, tag_1 = 3, dw = 'u0', dt = "
                                       "'u0*2', dd = 'u0', reset_tags = '{}'",
                                       choice))));
    session.step(5);
    session.reset();
    for (const auto& [field, value] : {std::pair("c.weights", 5), {"c.tag_1", first}, {"c.tag_2", second}})
      CHECK(session.get(field).values == std::vector(std::size_t{taught_sources} * taught_targets, value));
  }
}

TEST_SUITE_END();

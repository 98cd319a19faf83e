// Any connection type into any DA, in any mix.
#include <algorithm>
#include <array>

#include "support/harness.hpp"

using namespace test;

namespace {

constexpr int summed_sources = 12;
constexpr int summed_targets = 18;
constexpr int summed_steps = 10;
constexpr int dendrites = 4;
constexpr std::array types{"dense", "sparse", "conv", "learning_dense", "random", "clp_rule", "drive"};

struct Feed {
  Declaration keys;
  Tensor weights;  // [post, pre]
  int delay = 0;
  bool graded = true;
};

Feed make_feed(const std::string& type, Dice& dice) {
  Feed feed{{{"type", type}},
            dice.tensor({summed_targets, summed_sources}, 0, 127, type == "sparse" ? 3 : 1)};
  if (type == "drive") {
    feed.keys["amount"] = 1000;
    return feed;
  }
  feed.keys["weights"] = feed.weights;
  if (type != "clp_rule") {
    feed.graded = dice.one_in(2);
    feed.keys["num_message_bits"] = feed.graded ? 8 : 0;
  }
  if (type == "dense" || type == "sparse" || type == "random") {
    feed.keys["delays"] = feed.delay = dice.between(0, 4);
  }
  if (type == "learning_dense") {
    feed.keys["sign_mode"] = "excitatory";
    feed.keys["dt"] = "x0";
  } else if (type == "random") {
    const int weight = dice.between(-99999, 99999);
    feed.keys["weights"] = weight;
    feed.keys["probability"] = 1;
    std::ranges::fill(feed.weights.values, weight);
  } else if (type == "conv") {  // one tap, from 2 channels to 3 at each of 6 places
    const Tensor kernel = dice.tensor({3, 1, 1, 2}, -128, 127);
    feed.keys["weights"] = kernel;
    for (int cell = 0; cell < summed_targets * summed_sources; ++cell) {
      const int target = cell / summed_sources;
      const int source = cell % summed_sources;
      feed.weights.values[cell] = target / 3 == source / 2 ? kernel.values[target % 3 * 2 + source % 2] : 0;
    }
  }
  return feed;
}

// Adds what a feed delivers to [step][target].
void deliver(const Feed& feed, const Tensor& input, std::vector<int>& seen) {
  const bool is_drive = feed.keys.settings.contains("amount");
  for (int step = 0; step + 1 + feed.delay < summed_steps; ++step) {
    for (int target = 0; target < summed_targets; ++target) {
      int& sum = seen[(step + 1 + feed.delay) * summed_targets + target];
      if (is_drive) sum += 1000 + target;
      for (int source = 0; source < summed_sources && !is_drive; ++source) {
        const int payload = input.values[step * summed_sources + source];
        sum += feed.weights.values[target * summed_sources + source] * (feed.graded    ? payload
                                                                        : payload != 0 ? 1
                                                                                       : 0);
      }
    }
  }
}

// Each pair is a type and the DA that it feeds.
void check_mix(const std::vector<std::pair<std::string, int>>& mix, Dice& dice) {
  Network network;
  network.inputs["x"] = {{"shape", {3, 2, 2}}, {"graded", true}};
  network.populations["p"] = {{"model", "meter"}, {"shape", {3, 2, 3}}};
  const Tensor input = dice.tensor({summed_steps, summed_sources}, -9, 9, 2);
  std::array<std::vector<int>, dendrites> expected;
  for (int i = 0; i < dendrites; ++i) {
    expected[i].resize(std::size_t{summed_steps} * summed_targets);
    network.probes[std::to_string(i)] = {{"target", "p.seen" + std::to_string(i)}};
  }
  for (const auto& [type, dendrite] : mix) {
    Feed feed = make_feed(type, dice);
    deliver(feed, input, expected[dendrite]);
    if (type != "drive") feed.keys["from"] = "x";
    feed.keys["to"] = "p.da" + std::to_string(dendrite);
    network.connections[std::to_string(dice.between(0, 999)) + "_" +
                        std::to_string(network.connections.size())] = feed.keys;
  }
  const Recordings found =
      start(build(network, small_cores(dice.between(1, summed_targets)))).step(summed_steps, {{"x", input}});
  for (int i = 0; i < dendrites; ++i) CHECK(found.at(std::to_string(i)).data.values == expected[i]);
}

}  // namespace

TEST_SUITE_BEGIN("accumulators");

TEST_CASE("every type feeds every DA at once") {
  Dice dice(0);
  std::vector<std::pair<std::string, int>> mix;
  for (const char* type : types) {
    for (int dendrite = 0; dendrite < dendrites; ++dendrite) mix.emplace_back(type, dendrite);
  }
  check_mix(mix, dice);
}

TEST_CASE("random mixes, with DAs left unfed") {
  for (int seed = 1; seed <= (device_name() == "ref" ? 300 : 10); ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    std::vector<std::pair<std::string, int>> mix(dice.between(1, 6));
    for (auto& feed : mix) feed = {types[dice.between(0, types.size() - 1)], dice.between(0, dendrites - 1)};
    check_mix(mix, dice);
  }
}

TEST_SUITE_END();

// Sums over synapses, arrivals, rewiring and kernels that learn, each against a plain model of it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/random_networks.hpp"

using namespace test;

namespace {

using Pair = std::pair<int, int>;  // source and target

std::vector<Pair> patterned_pairs(int pre_size, int post_size, const std::string& wiring = "indexed") {
  std::vector<Pair> pairs;
  for (int s = 0; s < pre_size; ++s) {
    for (int t = 0; t < post_size; ++t)
      pairs.insert(pairs.end(), wiring == "dense" ? 1 : std::max((s + 2 * t) % 5 - 2, 0), {s, t});
  }
  return pairs;
}

Network joined(int pre_size, int post_size, const std::string& keys) {
  return parse(fmt::format(R"(
    populations.a = {{model = "listener", shape = [{}]}}
    populations.b = {{model = "listener", shape = [{}]}}
    connections.c = {{from = "a", to = "b", {}}})",
                           pre_size, post_size, keys));
}

// A float sum may err by 2^-29 of its largest term for each term, and is then rounded.
struct RealSum {
  void add(float term) { exact += term, slack += std::abs(term); }
  [[nodiscard]] bool matches(float found) const { return std::abs(found - exact) <= slack * 2e-7; }

  double exact = 0;
  double slack = 0;
};

}  // namespace

TEST_SUITE_BEGIN("rules");

TEST_CASE("sums, minima and maxima over incoming and outgoing synapses") {
  constexpr int pre_size = 37, post_size = 70;
  std::uint64_t seed = 0;
  for (const std::string wiring : {"indexed", "dense", "slots"}) {
    CAPTURE(wiring);
    const Image image =
        build(joined(pre_size, post_size, "type = 'reducer', wiring = '" + wiring + "'"), small_cores(16));
    Session session = start_divided(image, ++seed);
    session.step(4);
    const std::vector<int> numbers = session.get("a.number").values;
    const std::vector<float> pre = session.get("a.level").reals, post = session.get("b.level").reals;

    std::vector<int> in_sum(post_size), in_least(post_size, INT_MAX), out_sum(pre_size),
        out_most(pre_size, INT_MIN);
    std::vector<float> real_most(post_size, -INFINITY);
    std::vector<RealSum> current(post_size), real_out(pre_size);
    for (const auto& [s, t] : patterned_pairs(pre_size, post_size, wiring)) {
      const int weight = 3 * s - 2 * t;
      const auto strength = static_cast<float>(0.25 * s - t);
      in_sum[t] += weight + numbers[s];
      in_least[t] = std::min(in_least[t], weight - numbers[s]);
      out_sum[s] += weight + t;
      out_most[s] = std::max(out_most[s], weight + numbers[s]);
      real_most[t] = std::max(real_most[t], strength * pre[s]);
      current[t].add(strength * (pre[s] - post[t]));
      real_out[s].add(strength * post[t] * 1e-30F);
    }
    CHECK(session.get("c.in_sum").values == in_sum);
    CHECK(session.get("c.in_least").values == in_least);
    CHECK(session.get("c.out_sum").values == out_sum);
    CHECK(session.get("c.out_most").values == out_most);
    CHECK(session.get("c.real_most").reals == real_most);
    CHECK(std::ranges::equal(current, session.get("c.current").reals, &RealSum::matches));
    CHECK(std::ranges::equal(real_out, session.get("c.real_out").reals, &RealSum::matches));
    const std::vector<int> echoes = session.get("c.echo").values;
    for (int t = 0; t < post_size; ++t) CHECK(echoes[t] == numbers[std::clamp(2 * t - 1, 0, pre_size - 1)]);

    Session reference(Device("ref"), image);
    reference.step(4);
    for (const char* name : {"c.current", "c.real_out"}) CHECK(session.get(name) == reference.get(name));
    CHECK(session.synmem("c") == reference.synmem("c"));
  }
}

TEST_CASE("a neuron without synapses has 0 for each, and slices count from their own start") {
  Network network = joined(9, 9, "type = 'reducer'");
  network.connections["c"]["from"] = "a[4:5]";
  network.connections["c"]["to"] = "b[3:8]";
  Session session(Device("ref"), build(network));
  session.step(2);
  const int number = session.get("a.number").values[4];
  CHECK(session.get("c.in_least").values == std::vector{0, 0, 0, 0, 0, -4 - number, 0, -8 - number, 0});
  CHECK(session.get("c.echo").values == std::vector{0, 0, 0, number, number, number, number, number, 0});
}

TEST_CASE("a sum past 32 bits stops the run, and one that only passes them on its way does not") {
  // The weights are -2 t, so with the offset the terms cancel.
  const std::string keys = "type = 'reducer', wiring = 'dense', scale = 30000000";
  Session passing = start(build(joined(1, 31, keys + ", offset = 30")), 2);
  passing.step(1);
  CHECK(passing.get("c.out_sum").values[0] == 465);
  Session past = start(build(joined(1, 31, keys)), 2);
  check_mentions(refusal([&] { past.step(1); }), {"'out_sum' is outside", "source neuron 0", "step 1"});
}

TEST_CASE("a pass runs when a spike arrives, with the delay that the spike left with") {
  constexpr int pre_size = 11, post_size = 40, length = 90;
  std::uint64_t seed = 0;
  for (const auto& [wiring, least, most, learns] :
       {std::tuple<std::string, int, int, bool>{"indexed", 2, 6, false},
        {"dense", 1, 40, true},
        {"slots", 0, 5, true}}) {
    CAPTURE(wiring);
    Network network =
        joined(pre_size, post_size,
               fmt::format("type = 'arrivals', wiring = '{}', least = {}, most = {}, learns = {}", wiring,
                           least, most, learns));
    for (const char* target : {"a.spikes", "b.heard"}) network.probes[target] = {{"target", target}};
    Session session = start_divided(build(network), ++seed);
    const Recordings records = session.step(length);

    std::vector<int> total(post_size), heard(std::size_t{length + 50} * post_size);
    for (const auto& [s, t] : patterned_pairs(pre_size, post_size, wiring)) {
      int delay = least + (7 * s + t) % (most - least + 1);
      std::set<int> due;
      for (int step = 1; step <= length; ++step) {
        if (records.at("a.spikes").data.values[(step - 1) * pre_size + s] != 0) {
          due.insert(step + delay);
          ++heard[(step + delay) * post_size + t];
        }
        if (!due.contains(step)) continue;
        total[t] += step;
        if (learns) delay = std::clamp(step % 4 == 0 ? delay - 9 : delay + 2, least, most);
      }
    }
    heard.resize(std::size_t{length} * post_size);
    CHECK(session.get("c.total").values == total);
    CHECK(records.at("b.heard").data.values == heard);
  }
}

TEST_CASE("synapses are removed and made, within the capacity") {
  constexpr int pre_size = 20, post_size = 45, capacity = 13;
  Session session = start_divided(
      build(joined(pre_size, post_size, "type = 'rewirer', capacity = 13"), small_cores(10)), 3);
  std::vector<std::vector<Pair>> held(post_size);  // sources and weights
  for (const auto& [s, t] : patterned_pairs(pre_size, post_size)) held[t].emplace_back(s, s + 1);
  std::vector<int> heard(post_size), counts(post_size);
  for (int step = 1; step <= 14; ++step) {
    session.step(1);
    CHECK(session.get("b.heard").values == heard);
    const std::vector<int> spikes = session.get("a.spikes").values;
    for (int t = 0; t < post_size; ++t) {
      heard[t] = 0;
      for (const auto& [s, weight] : held[t]) heard[t] += spikes[s] * weight;
      if (step % 3 == 0)
        std::erase_if(held[t], [&](Pair synapse) { return (synapse.first + step) % 4 == 0; });
      if (step % 3 == 0 && (t + step) % 2 == 0) held[t].resize(capacity, {(t + step) % 16, step});
      counts[t] = static_cast<int>(held[t].size());
    }
    CHECK(session.get("c.count").values == counts);
  }
  check_mentions(refusal([&] { build(joined(pre_size, post_size, "type = 'rewirer', capacity = 11")); }),
                 {"net.toml", "more synapses than its capacity of 11"});
  Session astray(Device("ref"),
                 build(joined(pre_size, post_size, "type = 'rewirer', capacity = 13, offset = 10")));
  check_mentions(refusal([&] { astray.step(3); }), {"outside 0..19", "step 3"});
}

TEST_CASE("a shared kernel learns from all the pairs that share each tap") {
  constexpr int height = 9, width = 6, rows = 5, columns = 5, inputs = 2, outputs = 3;
  const Image image = build(parse(R"(
    populations.a = {model = "listener", shape = [2, 9, 6]}
    populations.b = {model = "listener", shape = [3, 5, 5]}
    connections.c = {type = "kernel_learner", from = "a", to = "b"})"),
                            small_cores(20));
  std::vector<std::array<int, 3>> pairs;  // source, target and tap
  std::vector<int> weights;
  for (int tap = 0; tap < inputs * 6 * outputs; ++tap) {
    weights.push_back(tap / outputs - tap % outputs);
    for (int place = 0; place < rows * columns; ++place) {
      const int y = place / columns * 2 + tap / outputs % 6 / 2 - 1, x = place % columns + tap / outputs % 2;
      if (y >= 0 && y < height)
        pairs.push_back(
            {(tap / outputs / 6 * height + y) * width + x, tap % outputs * rows * columns + place, tap});
    }
  }
  Session session = start_divided(image, 1), reference(Device("ref"), image),
          unbroken = start_divided(image, 2);
  std::vector<int> heard(outputs * rows * columns);
  for (int step = 1; step <= 8; ++step) {
    session.step(1);
    CHECK(session.get("b.heard").values == heard);
    const std::vector<int> pre = session.get("a.spikes").values, post = session.get("b.spikes").values;
    std::vector<int> reach(heard.size());
    std::ranges::fill(heard, 0);
    for (const auto& [s, t, tap] : pairs) heard[t] += pre[s] * weights[tap], reach[t] += weights[tap];
    CHECK(session.get("c.reach").values == reach);
    for (const auto& [s, t, tap] : pairs) weights[tap] += 3 * pre[s] - 2 * post[t];
  }
  reference.step(8);
  CHECK(session.synmem("c") == reference.synmem("c"));
  reference.step(200);
  unbroken.step(208);
  CHECK(unbroken.synmem("c") == reference.synmem("c"));
}

TEST_CASE("a model that breaks a rule is told the variable, the pass and the line") {
  const auto with = [](const std::string& mistake, int pre_size = 4) {
    return joined(pre_size, 6, "type = 'breaker', mistake = '" + mistake + "'");
  };
  const auto refused = [&](const std::string& mistake) { return refusal([&] { build(with(mistake)); }); };
  check_mentions(refused("sum by hand"), {"net.toml", "rules.cpp:", "synapse pass sets 'total'", "as a sum"});
  check_mentions(refused("source in target"), {"rules.cpp:", "target pass reads 'x'", "at_source"});
  check_mentions(refused("field in target"), {"rules.cpp:", "target pass reads 'weights'"});
  check_mentions(refused("constant field"), {"rules.cpp:", "sets 'fixed'", "one value"});
  check_mentions(refused("no capacity"), {"rules.cpp:", "capacity"});
  check_mentions(refused("no kernel"), {"rules.cpp:", "'weights'", "shared kernel"});
  check_mentions(refused("random term"), {"rules.cpp:", "'real_total'", "random"});

  const auto stopped = [&](const std::string& mistake) {
    return refusal([&] { Session(Device("ref"), build(with(mistake))).step(5); });
  };
  check_mentions(stopped("past bounds"), {"'share' is outside 0..1", "step 3"});
  check_mentions(stopped("no number"), {"real_total", "step 1"});

  // With one source, or one for each target, it is plain which source is meant.
  for (const int pre_size : {1, 6}) {
    Session session(Device("ref"), build(with("source in target", pre_size)));
    session.step(1);
    CHECK(session.get("c.total").values.back() == 99 + pre_size);
  }
}

TEST_SUITE_END();

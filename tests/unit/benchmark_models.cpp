// The models of the standard workloads, against their definitions.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/segment_view.hpp"
#include "support/harness.hpp"

using namespace test;

namespace {

struct Moments {
  explicit Moments(const std::vector<int>& values)
      : least(std::ranges::min(values)), greatest(std::ranges::max(values)) {
    const auto count = static_cast<double>(values.size());
    mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    for (const int value : values) variance += (value - mean) * (value - mean) / count;
    deviation = std::sqrt(variance);
  }

  int least;
  int greatest;
  double mean = 0;
  double variance = 0;
  double deviation = 0;
};

doctest::Approx near(double value, double share) { return doctest::Approx(value).epsilon(share); }

// Read from the image, because a matrix sums the synapses of a pair.
struct Synapses {
  explicit Synapses(const Image& image) {
    const core::ImageView& view = image.view();
    const core::Connection& connection = view.connections[0];
    const std::uint64_t* words = view.words(connection).data();
    per_source.resize(view.groups[connection.source].size);
    per_target.resize(view.groups[connection.target].size);
    for (const core::Segment& segment : view.segments) {
      for (std::uint32_t source = 0; source < per_source.size(); ++source) {
        core::SegmentView(view, connection, segment)
            .for_each_from(source, [&](std::uint32_t target, core::Slot slot) {
              ++per_source[source];
              ++per_target[target];
              weights.push_back(core::read_field(view.fields[0], words, slot));
              delays.push_back(core::read_field(view.fields[1], words, slot));
            });
      }
    }
  }

  std::vector<int> per_source;
  std::vector<int> per_target;
  std::vector<int> weights;
  std::vector<int> delays;
};

Network joined(const std::string& keys) {
  return parse(R"(inputs.x = {shape = [2000]}
    populations.p = {model = "exp_lif", shape = [3000]}
    connections.c = {from = "x", to = "p", )" +
               keys + "}");
}

Network fixed_total(const std::string& keys) { return joined("type = 'fixed_total', " + keys); }

// The neuron forgets at once and never fires, so v is what the drive gave in the step before.
Network driven(const std::string& keys) {
  return parse(R"(populations.p = {model = "delta_lif", shape = [5000], leak = 1, threshold = 2147483647}
    probes.v = {target = "p.v"}
    connections.c = {type = "poisson_drive", to = "p", )" +
               keys + "}");
}

}  // namespace

TEST_SUITE_BEGIN("benchmark_models");

TEST_CASE("fixed_total gives exactly its total, on any board") {
  for (const int total : {0, 1, 36, 37, 5000, 100'001}) {
    const Network network = fixed_total("weight_mean = 12345, total = " + std::to_string(total));
    const Synapses whole(build(network));
    CHECK(std::ranges::count(whole.weights, 12345) == total);
    CHECK(std::ssize(whole.weights) == total);
    CHECK(Synapses(build(network, small_cores(700))).per_target == whole.per_target);
  }
}

TEST_CASE("fixed_total draws uniform ends, and normal weights and delays") {
  const Image image =
      build(fixed_total("total = 400000, weight_mean = -834273, weight_deviation = 83427, delay_mean = 15, "
                        "delay_deviation = 7.5, delay_max = 42.9"));
  CHECK(image.map().feeds[0].synapse_bits == 12 + 11 + 6);
  const Synapses drawn(image);
  CHECK(Moments(drawn.per_source).variance == near(200, 0.1));
  CHECK(Moments(drawn.per_target).variance == near(400.0 / 3, 0.1));
  const Moments weights(drawn.weights);
  CHECK(weights.mean == near(-834273, 0.0005));
  CHECK(weights.deviation == near(83427, 0.005));
  // Those of a normal number cut at -2 and 3.72 deviations, with 1/12 more variance from rounding.
  const Moments delays(drawn.delays);
  CHECK(delays.mean == near(15.411, 0.002));
  CHECK(delays.deviation == near(7.061, 0.005));
  CHECK(delays.least == 0);
  CHECK(delays.greatest == 43);
}

TEST_CASE("a drawn weight keeps the sign of its mean") {
  for (const int sign : {1, -1}) {
    const std::string keys = "total = 100000, weight_deviation = 200, weight_bits = 16, weight_mean = ";
    const Moments weights(Synapses(build(fixed_total(keys + std::to_string(sign * 200)))).weights);
    CHECK((sign > 0 ? weights.least : weights.greatest) == 0);
    CHECK(weights.mean == near(sign * 200 * 1.2876, 0.01));  // clamping would give 1.083
  }
}

TEST_CASE("poisson_drive has the mean and the variance of a Poisson count") {
  for (const double mean : {0.0, 0.05, 2.32, 40.0, 30'000.0}) {
    CAPTURE(mean);
    Session session = start(build(driven("weight = -3, mean = " + std::to_string(mean))));
    session.step(1);
    const std::vector<int> added = session.step(40).at("v").data.values;
    CHECK(std::ranges::all_of(added, [](int value) { return value <= 0 && value % 3 == 0; }));
    const Moments moments(added);
    CHECK(std::abs(moments.mean / -3 - mean) <= 4 * std::sqrt(mean / 200'000));
    CHECK(std::abs(moments.variance / 9 - mean) <= 0.04 * mean);
  }
  const Image image = build(driven("weight = 1, mean = 2.32"));
  CHECK(std::ranges::max(image.view().variables, {}, &core::Variable::width).width == 16);  // its table
}

TEST_CASE("a poisson source fires with its probability") {
  Session session = start(build(parse(R"(
    populations.all = {model = "poisson", shape = [50], probability = 0.02}
    populations.each = {model = "poisson", shape = [3], probability = [0, 1, 0.25]}
    probes.all = {target = "all.spikes"}
    probes.each = {target = "each.spikes"})")));
  const Recordings fired = session.step(4000);
  CHECK(std::abs(Moments(fired.at("all").data.values).mean - 0.02) < 0.001);
  std::array<int, 3> counts{};
  for (int i = 0; i < 3 * 4000; ++i) counts[i % 3] += fired.at("each").data.values[i];
  CHECK(counts[0] == 0);
  CHECK(counts[1] == 4000);
  CHECK(counts[2] == near(1000, 0.1));
}

TEST_CASE("exp_lif starts normal and follows its equations") {
  Session session = start(build(parse(R"(
    inputs.x = {shape = [1], graded = true}
    populations.p = {model = "exp_lif", shape = [2000]}
    connections.c = {type = "dense", from = "x", to = "p", weights = 1, num_message_bits = 24}
    probes.spikes = {target = "p.spikes"})")));
  constexpr int millivolt = 65536;
  std::vector<int> v = session.get("p.v").values;
  CHECK(Moments(v).mean == near(-58 * millivolt, 0.01));
  CHECK(Moments(v).deviation == near(5 * millivolt, 0.05));

  const Tensor input = Dice(1).tensor({300, 1}, -4 * millivolt, 20 * millivolt);
  // Each step is compared from the state that it starts with, since a count or two may move a spike.
  std::vector<int> wait(v.size());
  double current = 0;
  double bias = 0;
  int spikes = 0;
  for (int step = 0; step < 300; ++step) {
    if (step > 0) current += input.values[step - 1];
    const std::vector<int> fired =
        session.step(1, {{"x", {{1, 1}, {input.values[step]}}}}).at("spikes").data.values;
    const std::vector<int> moved = session.get("p.v").values;
    double worst = 0;
    for (std::size_t n = 0; n < v.size(); ++n) {
      const double exact = v[n] - (wait[n] > 0 ? 0 : std::expm1(-0.01) * (current - 65 * millivolt - v[n]));
      const bool is_right = fired[n] != 0 ? exact > -50 * millivolt - 1.1 && moved[n] == -65 * millivolt
                                          : moved[n] < -50 * millivolt;
      worst = std::max(worst, !is_right ? HUGE_VAL : fired[n] != 0 ? 0 : std::abs(moved[n] - exact));
      bias += fired[n] != 0 ? 0 : moved[n] - exact;
      wait[n] = fired[n] != 0 ? 20 : std::max(wait[n] - 1, 0);
      spikes += fired[n];
    }
    REQUIRE(worst < 1.1);
    v = moved;
    current *= std::exp(-0.2);
    REQUIRE(std::abs(session.get("p.i").values[0] - current) < 3);
  }
  CHECK(spikes > 6000);
  CHECK(std::abs(bias) / 300 / 2000 < 0.02);  // rounding down would give 0.5
}

TEST_CASE("stdp into delta_lif sends, then depresses, then potentiates") {
  constexpr int sources = 40;
  constexpr int targets = 9;
  constexpr int steps = 400;
  Session session = start(build(parse(R"(
    inputs.x = {shape = [40]}
    populations.p = {model = "delta_lif", shape = [9], leak = 0.0078125, threshold = 400000, reset = -7, v_high = 400000}
    connections.c = {type = "stdp", from = "x", to = "p", weights = [0, 32768], potentiation = 900, depression = 1000, y_decay = 0.04})")));
  std::vector<int> v = session.get("p.v").values;
  std::vector<int> w = session.get("c.weights").values;
  CHECK(Moments(w).mean == near(16384, 0.1));

  const Tensor input = Dice(2).tensor({steps, sources}, 1, 1, 12);
  // Each step is compared from the weights that it starts with, since its roundings are random.
  std::vector<double> x(sources);
  std::vector<double> y(targets);
  std::vector<int> arriving(targets);
  int at_floor = 0;
  int at_ceiling = 0;
  for (int step = 0; step < steps; ++step) {
    const int* spiked = &input.values[step * sources];
    session.step(1, {{"x", {{1, sources}, {spiked, spiked + sources}}}});
    const std::vector<int> learnt = session.get("c.weights").values;
    for (int i = 0; i < sources; ++i) x[i] = 0.95 * x[i] + spiked[i] * 900;
    double worst = 0;
    for (int j = 0; j < targets; ++j) {
      v[j] += std::exchange(arriving[j], 0) - (v[j] >> 7);
      const bool fired = v[j] > 400'000;
      if (fired) v[j] = -7;
      y[j] = 0.96 * y[j] + (fired ? 1000 : 0);
      for (int i = 0; i < sources; ++i) {
        arriving[j] += spiked[i] * w[j * sources + i];
        double weight = w[j * sources + i];
        if (spiked[i] != 0) weight = std::max(0.0, weight - y[j]);
        if (fired) weight = std::min(32768.0, weight + x[i]);
        worst = std::max(worst,
                         std::abs(learnt[j * sources + i] - weight) - 1.02 * (spiked[i] + (fired ? 1 : 0)));
      }
    }
    REQUIRE(worst <= 0);
    REQUIRE(session.get("p.v").values == v);
    w = learnt;
    at_floor += static_cast<int>(std::ranges::count(w, 0));
    at_ceiling += static_cast<int>(std::ranges::count(w, 32768));
  }
  CHECK(at_floor > 0);
  CHECK(at_ceiling > 0);

  session.set("c.learning", {{}, {0}});
  session.step(steps, {{"x", input}});
  CHECK(session.get("c.weights").values == w);
}

TEST_CASE("to_all joins the listed sources to every target") {
  const Session session = start(build(parse(R"(
    inputs.x = {shape = [3]}
    populations.p = {model = "lif", shape = [2]}
    connections.c = {type = "sparse", from = "x", to = "p", pre = [2, 0], to_all = true, weights = [5, 7]})")));
  CHECK(session.get("c.weights").values == std::vector{7, 0, 5, 7, 0, 5});
}

TEST_CASE("wrong keys are refused") {
  const auto refusing = [](const Network& network) { return refusal([&] { build(network); }); };
  const auto neuron = [](const std::string& keys) {
    return parse("populations.p = {shape = [2], " + keys + "}");
  };
  check_mentions(refusing(neuron("model = 'exp_lif', reset = -50")), {"p.reset", "not below"});
  check_mentions(refusing(neuron("model = 'delta_lif', leak = 0.1, threshold = 1, v_low = 1")),
                 {"p.v_low", "above"});
  check_mentions(refusing(neuron("model = 'poisson', probability = [0.5, 1.5]")), {"element [1]", "0..1"});
  check_mentions(refusing(driven("mean = 100, weight = 100000000")), {"c.weight", "32 bits"});
  check_mentions(refusing(driven("mean = 1, weight = 1, from = 'p'")), {"leave out 'from'"});
  check_mentions(refusing(fixed_total("total = 1, weight_mean = 0, weight_deviation = 1")),
                 {"c.weight_mean", "sign"});
  check_mentions(refusing(fixed_total("total = 1, weight_mean = 1e9, weight_deviation = 2e8")), {"32 bits"});
  check_mentions(refusing(fixed_total("total = 1, weight_mean = 1, delay_mean = 9, delay_max = 8")),
                 {"c.delay_mean", "above"});
  check_mentions(refusing(joined("type = 'stdp', weights = [9, 1]")), {"c.weights", "above"});
  check_mentions(refusing(joined("type = 'stdp', weights = [1, 2, 3]")), {"[3]", "[3000, 2000]"});
  check_mentions(refusing(joined("type = 'stdp', weights = 1, x_decay = 1e-5")), {"potentiation / x_decay"});
  check_mentions(refusing(joined("type = 'sparse', weights = 1, pre = 0, post = 0, to_all = true")),
                 {"c.to_all", "'post'"});
}

TEST_SUITE_END();

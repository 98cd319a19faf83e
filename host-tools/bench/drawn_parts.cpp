#include "bench/drawn_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "core/philox.hpp"

namespace ranvier::benchmark {
namespace {

// The standard's distributions differ from one library to the next, but its engine does not.
class Draws {
 public:
  double uniform() { return std::ldexp(static_cast<double>((engine_() >> 11) + 1), -53); }  // above 0
  int below(std::size_t end) { return static_cast<int>((engine_() >> 32) * end >> 32); }
  double normal() {
    const double size = std::sqrt(-2 * std::log(uniform()));
    return size * std::cos(2 * std::numbers::pi * uniform());
  }

  // Moves a random choice of so many to the front.
  void choose(std::vector<int>& all, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) std::swap(all[i], all[i + below(all.size() - i)]);
  }

  // Normal weights whose mean is 0 for each target.
  Tensor balanced(const Extents& shape, double deviation, int most) {
    Tensor weights{shape, {}};
    std::vector<double> row(
        std::accumulate(shape.begin() + 1, shape.end(), std::uint64_t{1}, std::multiplies()));
    for (std::uint64_t target = 0; target < shape[0]; ++target) {
      std::ranges::generate(row, [&] { return deviation * normal(); });
      const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(row.size());
      for (const double weight : row)
        weights.values.push_back(std::clamp(static_cast<int>(std::lround(weight - mean)), -most, most));
    }
    return weights;
  }

 private:
  std::mt19937_64 engine_{1};  // NOLINT(bugprone-random-generator-seed)
};

Tensor as_list(std::vector<int> values) {
  const Extents shape{values.size()};
  return {shape, std::move(values)};
}

std::vector<int> numbers_below(int end) {
  std::vector<int> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

constexpr double millivolt = 1 << 16;

}  // namespace

void draw_conv2d(Network& network) {
  Tensor kernel{{64, 32, 3, 3}, std::vector<std::int32_t>(std::size_t{64} * 32 * 3 * 3)};
  for (unsigned i = 0; i < kernel.values.size(); ++i)
    kernel.values[i] = static_cast<int>(core::philox({{i, 0, 0, 0}}, 7).word[0] % 201) - 96;
  network.connections.at("kernel")["weights"] = kernel;
}

void draw_deep_conv(Network& network) {
  Draws draws;
  constexpr std::array<std::uint64_t, 6> channels{2, 32, 64, 128, 128, 256};
  for (std::size_t i = 1; i < channels.size(); ++i)
    network.connections.at(fmt::format("kernel{}", i))["weights"] =
        draws.balanced({channels[i], channels[i - 1], 3, 3}, 30, 127);
  Tensor answer{{11, 16384}, std::vector<int>(std::size_t{11} * 16384)};
  std::ranges::generate(answer.values, [&] { return draws.below(255) - 127; });
  network.connections.at("answer")["weights"] = answer;
}

void draw_mlp(Network& network) {
  Draws draws;
  network.connections.at("feed")["weights"] = draws.balanced({256, 700}, 1000, INT16_MAX);
  network.connections.at("loop")["weights"] = draws.balanced({256, 256}, 500, INT16_MAX);
  network.connections.at("answer")["weights"] = draws.balanced({20, 256}, 1000, INT16_MAX);
}

void draw_brunel_lists(Network& network) {
  Draws draws;
  const std::map<std::string, int> sizes{{"exc", 10'000}, {"inh", 2'500}};
  for (const auto& [source, sources] : sizes) {
    for (const auto& [target, targets] : sizes) {
      const std::size_t synapses = static_cast<std::size_t>(sources / 10) * targets;
      std::vector<int> pre(synapses), post(synapses);
      for (std::size_t i = 0; i < synapses; ++i)
        pre[i] = draws.below(sources), post[i] = static_cast<int>(i / (sources / 10));
      Declaration& own = network.connections.at(fmt::format("{}_{}", source, target));
      own.settings.erase("probability");
      own["type"] = "linear";
      own["pre"] = as_list(std::move(pre));
      own["post"] = as_list(std::move(post));
      own["weights"] = source == "exc" ? 5133 : -25665;  // the file's, over 2^8
      own["weight_exp"] = 8;
    }
  }
}

void draw_polychron(Network& network) {
  Draws draws;
  std::map<std::string, std::map<std::string, std::vector<int>>> lists;  // by connection and key
  for (int source = 0; source < 1000; ++source) {
    const bool excites = source < 800;
    std::vector<int> targets = numbers_below(excites ? 1000 : 800);
    std::erase(targets, source);
    draws.choose(targets, 100);
    for (int k = 0; k < 100; ++k) {
      auto& own = lists[!excites ? "inh_exc" : targets[k] < 800 ? "exc_exc" : "exc_inh"];
      own["pre"].push_back(source % 800);
      own["post"].push_back(targets[k] % 800);
      if (excites) own["delays"].push_back(k / 5);
    }
  }
  for (auto& [name, keys] : lists) {
    for (auto& [key, values] : keys) network.connections.at(name)[key] = as_list(std::move(values));
  }
}

void draw_fly(Network& network) {
  constexpr int neurons = 139'255;
  constexpr std::size_t synapses = 15'000'000;
  Draws draws;
  std::vector<double> bulk(neurons);  // a neuron with many inputs also has many outputs
  std::ranges::generate(bulk, [&] { return draws.normal(); });
  const auto ends = [&] {
    std::vector<double> shares(neurons);
    std::ranges::transform(bulk, shares.begin(), [&](double own) {
      return std::min(std::exp(0.85 * own + 0.5 * draws.normal()), 150.0);
    });
    std::partial_sum(shares.begin(), shares.end(), shares.begin());
    std::vector<int> all;
    all.reserve(synapses);
    for (int i = 0; i < neurons; ++i) all.resize(std::lround(shares[i] / shares.back() * synapses), i);
    return all;
  };
  std::vector<int> pre = ends(), post = ends(), signs(neurons), weights(synapses);
  draws.choose(post, synapses);
  std::ranges::generate(signs, [&] { return draws.uniform() < 0.6 ? 1 : -3; });
  std::ranges::transform(pre, weights.begin(), [&](int source) {
    const double contacts = std::min((std::pow(draws.uniform(), -1 / 1.8) - 1) * 2.4 + 1, 300.0);
    return 35 * static_cast<int>(contacts) * signs[source];  // 35 * 2^9 counts are 0.273 mV
  });
  Declaration& graph = network.connections.at("graph");
  graph["pre"] = as_list(std::move(pre));
  graph["post"] = as_list(std::move(post));
  graph["weights"] = as_list(std::move(weights));
}

void draw_areas(Network& network) {
  Draws draws;
  std::array<int, 128> sizes{};
  std::ranges::generate(sizes, [&] { return 4 * (100 + draws.below(200)); });
  const auto name_of = [](int area, char kind) { return fmt::format("a{:03}{}", area, kind); };
  for (int area = 0; area < std::ssize(sizes); ++area) {
    std::vector<int> others = numbers_below(sizes.size());
    std::erase(others, area);
    draws.choose(others, 6);
    std::array<int, 6> delays{};
    std::ranges::generate(delays, [&] { return 19 + draws.below(181); });
    for (const char kind : {'e', 'i'}) {
      const std::string target = name_of(area, kind);
      network.populations[target] = {{"model", "cuba_lif"},
                                     {"shape", {sizes[area] / (kind == 'e' ? 1 : 4)}},
                                     {"rest", -49.2 + 0.01 * draws.below(41)}};
      network.probes[target] = {{"target", target + ".spikes"}, {"format", "events"}};
      const auto connect = [&](const std::string& source, double probability, double weight, int delay) {
        network.connections[fmt::format("{}_{}", source, target)] = {
            {"type", "random"},
            {"from", source},
            {"to", target + (weight > 0 ? ".excitation" : ".inhibition")},
            {"probability", probability},
            {"weights", static_cast<int>(std::lround(weight * millivolt))},
            {"delays", delay}};
      };
      connect(name_of(area, 'e'), 40.0 / sizes[area], 1.62, 9);
      connect(name_of(area, 'i'), 64.0 / sizes[area], -9, 4);
      for (std::size_t k = 0; k < delays.size(); ++k)
        connect(name_of(others[k], 'e'), 4.0 / sizes[others[k]], 1.2 + 0.8 * draws.uniform(), delays[k]);
    }
  }
}

void add_verdict(Network& network) {
  Tensor weights{{2048, 2}, std::vector<int>(4096)};
  for (std::size_t i = 0; i < weights.values.size(); ++i) weights.values[i] = i % 2 == 0 ? 8192 : -8192;
  network.connections.at("verdict")["weights"] = weights;
}

}  // namespace ranvier::benchmark

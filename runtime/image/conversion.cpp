#include "image/conversion.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <numeric>

namespace ranvier {
namespace {

constexpr double greatest_poisson_mean = 1e6;
constexpr int most_tree_levels = 16;

// A Poisson distribution's CDF, in multiples of 2^-32.
struct PoissonCdf {
  // Built outward from the mode by the ratios of neighbouring probabilities, since exp(-mean) underflows for
  // a large mean.
  explicit PoissonCdf(double mean) : least(static_cast<int>(mean)) {
    constexpr double negligible = 1e-16;
    constexpr std::int64_t all = std::int64_t{1} << 32;
    std::deque<double> chances{1.0};
    for (int count = least + 1; chances.back() > negligible; ++count)
      chances.push_back(chances.back() * mean / count);
    for (; least > 0 && chances.front() > negligible; --least)
      chances.push_front(chances.front() * least / mean);
    const double total = std::accumulate(chances.begin(), chances.end(), 0.0);
    double sum = 0;
    for (const double chance : chances) {
      sum += chance;
      const std::int64_t draws = std::llround(sum / total * all);
      if (draws == 0) {
        ++least;
        continue;
      }
      last_draws.push_back(static_cast<double>(draws - 1 + INT32_MIN));
      if (draws == all) break;
    }
  }

  // Each level costs time for every target in every step, so a tail below 2^-26 gets no further level. A
  // larger tree is padded, and so gives the same counts.
  [[nodiscard]] std::vector<double> tree(double wanted_levels) const {
    const auto needed =
        std::ranges::lower_bound(last_draws, INT32_MAX - (1 << (32 - 26))) - last_draws.begin();
    const int own_levels = std::max(1, static_cast<int>(std::bit_width(static_cast<std::size_t>(needed))));
    const double levels = wanted_levels == 0 ? own_levels : wanted_levels;
    if (std::isnan(levels) || levels < own_levels || levels > most_tree_levels) return {};
    std::vector<double> nodes(std::size_t{1} << static_cast<int>(levels), INT32_MAX);
    for (std::size_t rank = 1; rank < std::min(std::size_t{1} << own_levels, last_draws.size()); ++rank)
      nodes[(nodes.size() + rank) >> (std::countr_zero(rank) + 1)] = last_draws[rank - 1];
    return nodes;
  }

  int least;
  std::vector<double> last_draws;
};

std::vector<double> convert_mean(const ranvier_conversion_step& step, double mean) {
  if (mean < 0 || mean > greatest_poisson_mean) return {};
  PoissonCdf cdf(mean);
  if (step.op == RANVIER_POISSON_LEAST) return {static_cast<double>(cdf.least)};
  return step.op == RANVIER_POISSON_CDF ? std::move(cdf.last_draws) : cdf.tree(step.operand);
}

}  // namespace

void apply_conversion(std::span<const ranvier_conversion_step> steps, double x,
                      std::vector<double>& results) {
  results.assign(1, x);
  for (const ranvier_conversion_step& step : steps) {
    if (results.size() != 1 || std::isnan(results[0])) return results.clear();
    double& value = results[0];
    switch (step.op) {
      case RANVIER_TIMES: value *= step.operand; break;
      case RANVIER_PLUS: value += step.operand; break;
      case RANVIER_DIVIDES: value = step.operand / (value + 0.0); break;  // -0 counts as 0
      case RANVIER_EXP: value = std::exp(value); break;
      case RANVIER_LOG2: value = std::log2(value); break;
      case RANVIER_ROUND: value = std::round(value); break;
      case RANVIER_TRUNCATE: value = std::trunc(value); break;
      case RANVIER_FRACTION: value -= std::floor(value); break;
      case RANVIER_POISSON_LEAST:
      case RANVIER_POISSON_CDF:
      case RANVIER_POISSON_TREE: results = convert_mean(step, value); break;
      default: results.clear();
    }
  }
  if (results.size() == 1 && std::isnan(results[0])) results.clear();
}

}  // namespace ranvier

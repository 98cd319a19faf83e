// Discrete distributions, sampled by inverting their cumulative distribution function (CDF) with 32 random
// bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranvier/keys.hpp>
#include <vector>

namespace ranvier {

class Distribution {
 public:
  Distribution() : Distribution(0, {1.0}) {}

  // The values from `first` on, with chances in these proportions, rounded to multiples of 2^-32.
  Distribution(int first, const std::vector<double>& proportions) : first_(first) {
    constexpr std::int64_t all = std::int64_t{1} << 32;
    const double total = std::accumulate(proportions.begin(), proportions.end(), 0.0);
    double sum = 0;
    for (const double proportion : proportions) {
      sum += proportion;
      const std::int64_t draws = std::llround(sum / total * all);
      if (draws == 0) {
        ++first_;
        continue;
      }
      last_draws_.push_back(static_cast<int>(draws - 1 - all / 2));
      if (draws == all) break;
    }
    build_guide();
  }

  // The host computes this one, since it must also do so when a user sets a rate.
  static Distribution poisson(const Model& model, double mean) {
    Distribution counts;
    counts.first_ = Conversion().then(RANVIER_POISSON_LEAST).of(model, mean)[0];
    counts.last_draws_ = Conversion().then(RANVIER_POISSON_CDF).of(model, mean);
    counts.build_guide();
    return counts;
  }

  // A normal distribution truncated to low..high and rounded to integers. The mean must lie in that range.
  static Distribution rounded_normal(double mean, double deviation, double low, double high) {
    low = std::max(low, mean - normal_reach * deviation);
    high = std::min(high, mean + normal_reach * deviation);
    const auto first = static_cast<int>(std::lround(low));
    const auto last = static_cast<int>(std::lround(high));
    if (first == last) return {first, {1.0}};
    const auto below = [&](double x) {
      return std::erfc((mean - std::clamp(x, low, high)) / (deviation * std::numbers::sqrt2));
    };
    std::vector<double> chances;
    double before = below(low);
    for (int value = first; value <= last; ++value) {
      const double through = below(value + 0.5);
      chances.push_back(through - std::exchange(before, through));
    }
    return {first, chances};
  }

  static constexpr double normal_reach = 6;  // the distribution is truncated at this many deviations

  [[nodiscard]] Bounds bounds() const { return {first_, first_ + static_cast<int>(last_draws_.size()) - 1}; }

  // `draw` is uniform over every int.
  int operator()(int draw) const {
    Index at = guide_[(static_cast<Index>(draw) ^ sign_bit) >> guide_shift_];
    at += last_draws_[at] < draw ? 1 : 0;  // the usual step, without a branch to mispredict
    while (last_draws_[at] < draw) ++at;
    return first_ + static_cast<int>(at);
  }

  void sample(const Sampler& sampler, Index row, Index purpose, std::span<int> out) const {
    if (last_draws_.size() == 1) {
      std::ranges::fill(out, first_);
      return;
    }
    sampler.uniform(row, purpose, {}, out);
    for (int& value : out) value = (*this)(value);
  }

 private:
  static constexpr Index sign_bit = Index{1} << 31;

  // Builds a guide table, which maps a draw's top bits to the place where the search of the CDF starts.
  void build_guide() {
    const int bits = std::clamp(static_cast<int>(std::bit_width(last_draws_.size())) + 1,
                                last_draws_.size() < 4 ? 2 : 9, 16);
    guide_shift_ = 32 - bits;
    guide_.resize(std::size_t{1} << bits);
    Index at = 0;
    for (Index bucket = 0; bucket < guide_.size(); ++bucket) {
      while (last_draws_[at] < static_cast<int>(bucket << guide_shift_ ^ sign_bit)) ++at;
      guide_[bucket] = at;
    }
  }

  int first_;
  std::vector<int> last_draws_;  // the CDF: for each value in turn, the greatest draw that gives it
  std::vector<Index> guide_;
  int guide_shift_ = 0;
};

}  // namespace ranvier

#include "compiler/random_distribution.hpp"

#include <array>

#include "compiler/portable_math.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

// In the order of Family. All but the first two have clipped forms.
constexpr std::array<std::string_view, 5> family_names{"uniform", "uniform_int", "normal", "lognormal",
                                                       "exponential"};
constexpr std::string_view redrawn_suffix = "_clipped";
constexpr std::string_view clamped_suffix = "_clipped_to_boundary";

}  // namespace

std::vector<std::string> RandomDistribution::names() {
  std::vector<std::string> all(family_names.begin(), family_names.end());
  for (const std::string_view family : std::span(family_names).subspan(2)) {
    for (const std::string_view suffix : {redrawn_suffix, clamped_suffix})
      all.push_back(std::string(family).append(suffix));
  }
  return all;
}

RandomDistribution::RandomDistribution(const Formula& formula) {
  const std::string_view name = formula.name;
  if (std::ranges::count(names(), name) == 0)
    refuse("{} is no distribution{}", quote(name), suggestion(name, names()));
  const std::string_view family = name.substr(0, name.find(redrawn_suffix));
  family_ = static_cast<Family>(std::ranges::find(family_names, family) - family_names.begin());

  const bool is_uniform = family_ <= Family::uniform_int;
  std::vector<std::string_view> parameters{"mu|mean", "sigma|std"};
  if (is_uniform) parameters.clear();
  if (family_ == Family::exponential) parameters = {"beta"};
  const std::size_t shaping = parameters.size();
  if (is_uniform || family != name) parameters.insert(parameters.end(), {"low|min", "high|max"});
  std::vector<std::optional<double>> given = formula.numbers(parameters, is_uniform ? 2 : shaping);
  given.resize(shaping + 2);
  const double low = given[shaping].value_or(-HUGE_VAL);
  const double high = given[shaping + 1].value_or(HUGE_VAL);
  if (low > high) refuse("low, {}, is above high, {}", low, high);

  location_ = is_uniform ? low : shaping == 2 ? *given[0] : 0;
  width_ = is_uniform ? high - low : *given[shaping - 1];
  if (width_ < 0 || std::isinf(width_))
    refuse("the width of {} is {}, and must be finite and at least 0", name, width_);
  if (family_ == Family::uniform_int && (low != std::floor(low) || high != std::floor(high) || low == high))
    refuse("uniform_int draws from low to high - 1, so it needs two different integers");
  if (family == name) return;
  if (!given[shaping] && !given[shaping + 1]) refuse("{} needs 'low', 'high' or both", name);
  if (name.ends_with(clamped_suffix)) {
    floor_ = low;
    ceiling_ = high;
  } else if (truncate(low, high) > 1 - 1e-6) {
    refuse("less than a millionth of the distribution lies in {}..{}", low, high);
  }
}

double RandomDistribution::quantile(double p) const {
  p = std::clamp(p, 0x1p-52, 1 - 0x1p-52);
  double x = 0;
  switch (family_) {
    case Family::uniform: x = location_ + width_ * p; break;
    case Family::uniform_int: x = location_ + std::floor(width_ * p); break;
    case Family::normal: x = location_ + width_ * normal_quantile(p); break;
    case Family::lognormal: x = portable_exp(location_ + width_ * normal_quantile(p)); break;
    case Family::exponential: x = -width_ * log_of_complement(p); break;
  }
  return std::clamp(x, floor_, ceiling_);
}

double RandomDistribution::share_up_to(double x) const {
  double below = first_;
  double above = last_;
  if (quantile(below) > x) return below;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = (below + above) / 2;
    (quantile(middle) > x ? above : below) = middle;
  }
  return above;
}

double RandomDistribution::truncate(double low, double high) {
  const double before = last_ - first_;
  const double first = share_up_to(std::nextafter(low, -HUGE_VAL));
  last_ = share_up_to(high);
  first_ = first;
  return 1 - (last_ - first_) / before;
}

void RandomDistribution::fit(const Formula& formula, const ranvier_parameter& key) {
  constexpr double negligible_tail = 1e-6;
  const double slack = key.type == RANVIER_INTEGER ? 0.5 : 0;
  const double one = (key.min - slack - formula.offset) / formula.scale;
  const double other = (key.max + slack - formula.offset) / formula.scale;
  if (const double lost = truncate(std::min(one, other), std::max(one, other)); lost > negligible_tail) {
    refuse(
        "{:.2g}% of its draws lie outside {}..{}; narrow it, or give it 'low' and 'high', as in "
        "normal_clipped(mu, sigma, low, high)",
        100 * lost, key.min, key.max);
  }
}

}  // namespace ranvier::compiler

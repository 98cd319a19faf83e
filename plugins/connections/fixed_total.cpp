// An exact number of synapses, each with a random source and target and a normal weight and delay.
#include <ranvier/connection.hpp>

#include "../distributions.hpp"

using namespace ranvier;

namespace {

constexpr double longest_delay = 4095;

class FixedTotal : public Connection {
 public:
  void check(Check& c) const override {
    if (*weight_mean_ == 0 && *weight_deviation_ != 0) {
      c.fail(weight_mean_, "it is 0, so it gives no sign for the drawn weights to keep");
    }
    if (*delay_mean_ > *delay_max_) {
      c.fail(delay_mean_, "{} is above delay_max, which is {}", *delay_mean_, *delay_max_);
    }
  }

  void prepare(Check& c) override {
    graded = c.pre_is_graded();
    prepare_weights(c);
    delay_steps_ = Distribution::rounded_normal(*delay_mean_, *delay_deviation_, 0, *delay_max_);
    delays_.set_bounds(delay_steps_.bounds());
    draw_row_lengths();
  }

  void row(Index source, Row& r) const override {
    const std::size_t length = row_lengths_[source];
    std::vector<int> targets(length);
    draw().uniform(source, for_targets, {0, static_cast<int>(post.size() - 1)}, targets);
    if (!r.needs_fields()) {
      for (const int target : targets) r.add(target);
      return;
    }
    std::vector<int> codes(length);
    std::vector<int> steps(length);
    weight_codes_.sample(draw(), source, for_weights, codes);
    delay_steps_.sample(draw(), source, for_delays, steps);
    for (std::size_t i = 0; i < length; ++i) {
      r.add(targets[i], weights_(codes[i] << dropped_bits_), delays_(steps[i]));
    }
  }

 private:
  enum Purpose : std::uint8_t { for_targets, for_weights, for_delays, for_lengths, for_remainder };

  void prepare_weights(const Check& c) {
    const double mean = *weight_mean_;
    const double extreme = std::abs(mean) + Distribution::normal_reach * *weight_deviation_;
    // A constant weight is not stored, so it needs no rounding.
    const int size_bits = *weight_deviation_ == 0 ? 31 : *weight_bits_ - (mean < 0 ? 1 : 0);
    const auto largest_code = [&] { return std::round(std::ldexp(extreme, -dropped_bits_)); };
    while (largest_code() >= std::ldexp(1, size_bits)) ++dropped_bits_;
    if (std::ldexp(largest_code(), dropped_bits_) > std::numeric_limits<int>::max()) {
      c.fail(weight_deviation_, "weights reach a size of {}, which does not fit 32 bits", extreme);
    }
    weight_codes_ = Distribution::rounded_normal(std::ldexp(mean, -dropped_bits_),
                                                 std::ldexp(*weight_deviation_, -dropped_bits_),
                                                 mean < 0 ? -HUGE_VAL : 0, mean < 0 ? 0 : HUGE_VAL);
    const Bounds codes = weight_codes_.bounds();
    if (*weight_deviation_ != 0 && codes.min == codes.max) {
      c.warn(weight_deviation_, "every weight is {}, because {} bits store multiples of {}",
             codes.min << dropped_bits_, *weight_bits_, 1 << dropped_bits_);
    }
    weights_.set_bounds({codes.min << dropped_bits_, codes.max << dropped_bits_}, dropped_bits_);
  }

  // Draws the row lengths from a multinomial distribution, in about one draw per row. Poisson counts are
  // multinomial given their sum, so it draws counts whose sum is just below the total, and assigns the
  // remaining synapses one at a time.
  void draw_row_lengths() {
    const double total = *total_;
    const Distribution lengths = Distribution::poisson(
        *this, std::max(0.0, total - 6 * std::sqrt(total)) / static_cast<double>(pre.size()));
    row_lengths_.resize(pre.size());
    std::int64_t remainder = -1;
    for (Index attempt = 0; remainder < 0; ++attempt) {
      lengths.sample(draw(), attempt, for_lengths, row_lengths_);
      remainder = *total_ - std::accumulate(row_lengths_.begin(), row_lengths_.end(), std::int64_t{0});
    }
    std::vector<int> sources(remainder);
    draw().uniform(0, for_remainder, {0, static_cast<int>(pre.size() - 1)}, sources);
    for (const int source : sources) ++row_lengths_[source];
  }

  Param total_{
      this, "total", {.min = 0, .max = 2'000'000'000, .doc = "Number of synapses; pairs may repeat"}};
  Param weight_mean_{
      this, "weight_mean", {.min = -(1 << 30), .max = 1 << 30, .doc = "Weights are normal with this mean"}};
  Real weight_deviation_{this,
                         "weight_deviation",
                         {.min = 0,
                          .max = 1 << 28,
                          .fallback = 0,
                          .doc = "and this deviation, and are drawn again if their sign flips"}};
  Param weight_bits_{
      this,
      "weight_bits",
      {.min = 4, .max = 16, .fallback = 11, .doc = "Bits stored of a drawn weight, which is rounded to fit"}};
  Real delay_mean_{
      this,
      "delay_mean",
      {.min = 0, .max = longest_delay, .fallback = 0, .doc = "Delays are normal with this mean, in steps"}};
  Real delay_deviation_{
      this, "delay_deviation", {.min = 0, .max = longest_delay, .fallback = 0, .doc = "and this deviation"}};
  Real delay_max_{this,
                  "delay_max",
                  {.min = 0,
                   .max = longest_delay,
                   .fallback = longest_delay,
                   .doc = "A delay below 0 or above this is drawn again, before it is rounded"}};
  Field weights_{this, "weights", {}};
  Delay delays_{this, "delays", {0, 0}};
  Distribution weight_codes_;  // weights without their dropped bits
  Distribution delay_steps_;
  int dropped_bits_ = 0;
  std::vector<int> row_lengths_;
};

}  // namespace

RANVIER_PLUGIN(connection<FixedTotal>("fixed_total",
                                      "A given number of random synapses, with normal weights and delays"))

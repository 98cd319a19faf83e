// Loihi's weight format, which dense, sparse and learning_dense share.
#pragma once

#include <ranvier/connection.hpp>

namespace ranvier::loihi {

// The base of the connections with Lava's key `num_message_bits`, which says whether payloads multiply the
// weights.
struct Messaging : Connection {
  Param num_message_bits{
      this,
      "num_message_bits",
      {.min = 0,
       .max = 24,
       .optional = true,
       .doc = "As in Lava: with 0 any spike counts as 1. Otherwise its whole payload multiplies the weight"}};

  void prepare(Check& c) override {
    graded = num_message_bits.given() ? *num_message_bits > 0 : c.pre_is_graded();
    ignores_payloads = num_message_bits.given() && !graded;
  }
};

constexpr NumberSpec<int> delay_spec{
    .min = 0,
    .max = 63,
    .fallback = 0,
    .doc = "Further steps until a spike arrives: one number, or one for each synapse"};

// Weights as an array, whose shape the connection type checks.
struct ArrayOfWeights : Messaging {
  Array<int> given_weights{this, "weights", {.doc = "[post, pre], or one number for every synapse"}};

  template <class Visit>
  void for_each_weight(Visit visit) const {
    std::ranges::for_each(given_weights.values(), visit);
  }
};

// `Given` has the key `given_weights`, and `for_each_weight`.
template <class Given = ArrayOfWeights>
class Weighted : public Given {
 public:
  void prepare(Check& c) override {
    Given::prepare(c);
    const Bounds given = this->given_weights.bounds();
    mode_ = *sign_mode;
    if (mode_.empty()) mode_ = given.min >= 0 ? "excitatory" : given.max <= 0 ? "inhibitory" : "mixed";
    range = mode_ == "mixed" ? Bounds{-256, 255} : mode_ == "excitatory" ? Bounds{0, 255} : Bounds{-255, 0};
    if (!*loihi_rounding) require_range(c, given);
    // Loihi spends one of a mixed weight's bits on the sign.
    if (*loihi_rounding || *num_weight_bits < 8)
      dropped_bits_ = 8 - *num_weight_bits + (mode_ == "mixed" ? 1 : 0);
    weights.set_bounds({mantissa(range.min), mantissa(range.max)}, dropped_bits_);
    if (dropped_bits_ != 0 || given.min < range.min || given.max > range.max) warn_of_losses(c);
  }

  [[nodiscard]] Value weight() const override { return weights << std::max(*weight_exp, 0); }

  // A negative exponent rounds once for the whole sum, not once for each synapse.
  void programs(Programs& p) const override {
    if (*weight_exp < 0) p.finish([&](Value sum) { return sum >> -*weight_exp; });
  }

 protected:
  explicit Weighted(const char* default_mode = nullptr)
      : sign_mode{this,
                  "sign_mode",
                  {.choices = "excitatory|inhibitory|mixed",
                   .fallback = default_mode,
                   .optional = true,
                   .doc = "Range of the weights; without a default, their signs decide"}} {}

  [[nodiscard]] int mantissa(int given) const {
    const int clamped = std::clamp(given, range.min, range.max);
    const int kept = -(1 << dropped_bits_);
    return range.max == 0 ? -(-clamped & kept) : clamped & kept;
  }

  Param weight_exp{
      this, "weight_exp", {.min = -8, .max = 7, .fallback = 0, .doc = "Weights count times 2^weight_exp"}};
  Param num_weight_bits{
      this,
      "num_weight_bits",
      {.min = 1, .max = 8, .fallback = 8, .doc = "Below 8, weights are rounded down to so many bits"}};
  Flag loihi_rounding{this,
                      "loihi_rounding",
                      {.fallback = false,
                       .doc = "Clamp the weights, and round mixed ones down to even numbers, as Lava does"}};
  Text sign_mode;
  Field weights{this, "weights", Signed{9}};
  Bounds range;

 private:
  void require_range(const Check& c, Bounds given) const {
    const int outside = given.min < range.min ? given.min : given.max;
    if (outside >= range.min && outside <= range.max) return;
    c.fail(this->given_weights,
           "{} is outside {}..{}, which {} mode stores. Scale the weights down and raise weight_exp, use the "
           "type "
           "'linear', or add loihi_rounding = true to clamp them",
           outside, range.min, range.max, mode_);
  }

  void warn_of_losses(const Check& c) const {
    std::uint64_t all = 0;
    std::uint64_t clamped = 0;
    std::uint64_t rounded = 0;
    this->for_each_weight([&](int given) {
      ++all;
      if (given < range.min || given > range.max) {
        ++clamped;
      } else if (mantissa(given) != given) {
        ++rounded;
      }
    });
    if (clamped != 0) {
      c.warn(this->given_weights, "{} of {} weights lie outside {}..{} ({} mode) and are clamped", clamped,
             all, range.min, range.max, mode_);
    }
    if (rounded != 0) {
      c.warn(this->given_weights,
             "{} of {} weights lose low bits: {} mode with {} bits stores multiples of {}", rounded, all,
             mode_, *num_weight_bits, 1 << dropped_bits_);
    }
  }

  std::string_view mode_;
  int dropped_bits_ = 0;
};

}  // namespace ranvier::loihi

// A column of the spatial pooler: boosting, inhibition and duty cycles.
#include <cmath>
#include <ranvier/keys.hpp>
#include <ranvier/neuron.hpp>

#include "../pooler.hpp"

using namespace ranvier;
using namespace ranvier::pooler;

namespace {

constexpr int duty_bits = 24;
constexpr int full_duty = 1 << duty_bits;

// e^x, with x and the result in units of `one`. It is computed as a power of two: a cubic approximates
// 2^fraction, and a shift applies the integer part.
Value exponential(Value x) {
  constexpr int log2_e = 47274;
  const Value power = saturate(scale(x, log2_e, one_bits, Round::down), {-15 * one, 15 * one - 1});
  const Value whole = power >> one_bits;
  const Value low_bits = power & (one - 1);
  Value cubic = 2579;
  for (const int coefficient : {7412, 22777, one}) cubic = coefficient + ((low_bits * cubic) >> one_bits);
  return select(whole < 0, cubic >> -whole, cubic << whole);
}

class Column : public Neuron {
 public:
  void check(Check& c) const override {
    if (population.size() % block_length() != 0) {
      c.fail(block_, "{} does not divide the population's {} columns", *block_, population.size());
    }
    if (winners_.given() && density_.given()) c.fail(winners_, "give it or 'density', not both");
    if (winner_count() > block_length()) {
      c.fail(winners_, "{} is more than the {} columns of a block", winner_count(), block_length());
    }
  }

  void prepare(Check& /*c*/) override {
    boost_.start_with({one});
    refresh_phase_.fill([&](int start) { return (start - 1) % *refresh_period_; }, start_);
  }

  void step(Step& s) const override {
    // A program sees only the low 32 bits of the step number, so `now` saturates once they pass 2^31.
    s.set(is_old_, is_old_ | (s.step() < 0).bit());
    const Value now = select(is_old_ != 0, std::numeric_limits<int>::max(), s.step());
    const Mask is_live = now >= start_;
    const Mask is_in_time(select(learn_until_ == 0, 1, (now <= learn_until_ && is_old_ == 0).bit()));
    const Mask learns = is_live && learn_ != 0 && is_in_time;

    const Value overlap = select(is_live, arriving_, 0);
    const Value score = fit(scale(overlap, boost_, 0, Round::down));
    const Mask is_best = s.top(winner_count(), score, true, Ties::to_last, block_length());
    const Mask won = is_live && is_best && (score >> one_bits) >= stimulus_threshold_;
    s.spike(won);
    s.set(overlap_, overlap);
    s.set(score_, score);
    s.set(win_, (won && learns).bit());

    const Value window = min(now - (start_ - 1), duty_period_);
    const auto average = [&](const State& duty, Mask is_on) {
      s.set(duty, select(learns, duty + (select(is_on, full_duty, 0) - duty) / window, duty));
    };
    average(overlap_duty_, overlap > 0);
    average(active_duty_, won);
    s.set(weak_, (learns && overlap_duty_ < min_duty_).bit());

    const auto target_duty = static_cast<int>(std::int64_t{winner_count()} * full_duty / block_length());
    const Value shortfall = scale(boost_strength_, target_duty - active_duty_, duty_bits, Round::down);
    s.set(boost_, select(learns, exponential(shortfall), boost_));

    const Mask refreshes = learns && s.clock(*refresh_period_) == refresh_phase_;
    const Value least =
        scale(s.max_of(overlap_duty_, block_length()), min_duty_ratio_, one_bits, Round::down);
    s.set(min_duty_, select(refreshes, least, min_duty_));
  }

 private:
  [[nodiscard]] int block_length() const {
    return *block_ == 0 ? static_cast<int>(population.size()) : *block_;
  }

  [[nodiscard]] int winner_count() const {
    return winners_.given() ? *winners_
                            : std::max(1, static_cast<int>(std::floor(*density_ * block_length() + 1e-9)));
  }

  Param block_{this, "block", {.min = 0, .fallback = 0, .doc = "Columns that inhibit each other; 0 for all"}};
  Real density_{
      this, "density", {.min = 0, .max = 1, .fallback = 0.02, .doc = "Fraction of a block that wins"}};
  Param winners_{this, "winners", {.min = 1, .optional = true, .doc = "Or their number in each block"}};
  LiveParam stimulus_threshold_{this,
                                "stimulus_threshold",
                                {.min = 0, .fallback = 0, .doc = "Least boosted overlap that can win"},
                                RANVIER_PER_NEURON};
  NeuronParam boost_strength_{
      this, "boost_strength", {.min = 0, .fallback = 1638, .doc = "In 1/32768; 0 turns boosting off"}};
  NeuronParam duty_period_{
      this, "duty_period", {.min = 1, .fallback = 1000, .doc = "Steps that a duty cycle averages"}};
  NeuronParam min_duty_ratio_{
      this, "min_duty_ratio",
      fraction(33, "Weak below this fraction of the block's best overlap duty, in 1/32768")};
  Param refresh_period_{
      this, "refresh_period", {.min = 1, .fallback = 50, .doc = "Live steps between updates of min_duty"}};
  LiveFlag learn_{
      this, "learn", {.fallback = true, .doc = "Off freezes permanences, duty cycles and boosts"}};
  NeuronParam learn_until_{
      this, "learn_until", {.min = 0, .fallback = 0, .doc = "The last step that learns; 0 for no end"}};
  NeuronParam start_{
      this, "start", {.min = 1, .fallback = 2, .doc = "The first live step; 3 if a pooler feeds it"}};
  Dendrite arriving_{this, "overlap"};
  State overlap_{this, "overlap"};
  State score_{this, "score"};
  State boost_{this, "boost", Unsigned{31}, Kept::learnt};
  State active_duty_{this, "active_duty", {0, full_duty}, Kept::learnt};
  State overlap_duty_{this, "overlap_duty", {0, full_duty}, Kept::learnt};
  State min_duty_{this, "min_duty", {0, full_duty}, Kept::learnt};
  State win_{this, "win", Unsigned{1}};
  State weak_{this, "weak", Unsigned{1}};
  State is_old_{this, "is_old", {}, Kept::hidden};
  Coefficient refresh_phase_{this, "refresh_phase"};
};

}  // namespace

RANVIER_PLUGIN(neuron<Column>("sp_column", "A spatial pooler's column, of which the best in each block win"))

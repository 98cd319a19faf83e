// NIR's neuron models, with the firing and reset rules of each training tool.
#include <bit>
#include <cmath>
#include <ranvier/keys.hpp>
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

// With state and terms in these ranges, the sum of a step's terms cannot overflow 32 bits.
constexpr Bounds state_range{-(1 << 29) + 1, (1 << 29) - 1};
constexpr int most_term = (1 << 28) - 1;
constexpr int fraction_bits = 30;

constexpr NumberSpec<int> term(const char* doc) {
  return {.min = -most_term, .max = most_term, .fallback = 0, .doc = doc};
}

// A key's value may grow during a run to so many times the largest of the threshold, the bias and the drift.
// Wider bounds would make an engine check for overflow more often.
constexpr int live_headroom = 4;

bool is_zero(const Array<int>& key) { return key.bounds().min == 0 && key.bounds().max == 0; }
int magnitude(const Array<int>& key) { return std::max(key.bounds().max, -key.bounds().min); }

class NirNeuron : public Neuron {
 public:
  void check(Check& c) const override {
    for (const Key* key : std::initializer_list<const Key*>{&reset_, &v_reset_key_, &v_floor_key_,
                                                            &most_spikes_, &fires_at_threshold_}) {
      if (key->given() && !spikes()) c.fail(*key, "it needs a 'threshold'");
    }
    if (v_reset_key_.given() && !(*reset_).starts_with("zero")) {
      c.fail(v_reset_key_, "the rule '{}' does not use it", *reset_);
    }
    if (payload_shift_.given() && spikes())
      c.fail(payload_shift_, "a neuron with a threshold does not emit v");
    if (payload_limit_.given() && !payload_shift_.given() && !counts_spikes()) {
      c.fail(payload_limit_, "it needs 'payload_shift', or several spikes in a step");
    }
    if (*caps_input_ && (!spikes() || *reset_ != "zero" || counts_spikes() || current_decay_.given()))
      c.fail(caps_input_, "it needs the rule 'zero', one spike in a step and no 'current_decay'");
    if (!counts_spikes()) return;
    if (threshold_.bounds().min <= 0) c.fail(threshold_, "several spikes in a step need it to be above 0");
    if (*reset_ != "zero" && *reset_ != "subtract" && *reset_ != "sinabs" && *reset_ != "none")
      c.fail(most_spikes_, "the rule '{}' allows only one", *reset_);
  }

  void prepare(Check& /*c*/) override {
    double largest = 0;
    for (const double gain : gain_key_.values()) largest = std::max(largest, std::abs(gain));
    gain_bits_ = largest == 0 ? 0 : std::min(29 - std::ilogb(largest), 62);
    const auto fixed = [](double value, int bits) {
      return static_cast<int>(std::lround(std::ldexp(value, bits)));
    };
    const auto kept = [&](double decay) { return fixed(1 - decay, fraction_bits); };
    gain_.fill([&](double gain) { return fixed(gain, gain_bits_); }, gain_key_);
    current_kept_.fill(kept, current_decay_);
    kept_.fill(kept, decay_);
    v_reset_.fill(std::identity(), v_reset_key_);
    v_floor_.fill(std::identity(), v_floor_key_);
    if (v_start_.given()) v_.start_with({v_start_.values().begin(), v_start_.values().end()});
    if (!current_decay_.given()) i_.omit();
    is_frozen_before_start_ = v_start_.given() || v_floor_.bounds().max > 0 ||
                              (*fires_at_threshold_ && threshold_.bounds().min <= 0);
    if (*start_ == 1 ||
        (!is_frozen_before_start_ && is_zero(bias_) && is_zero(drift_) && threshold_.bounds().min >= 0))
      wait_.omit();
    wait_.start_with({*start_ - 1});
    limit_live_keys();
  }

  void step(Step& s) const override {
    Update u{s, *every_ == 1 ? std::nullopt : std::optional(s.clock(*every_) == *start_ % *every_)};
    const Mask has_started = wait_.exists() ? wait_ == 0 : Mask(true);
    if (is_frozen_before_start_ && wait_.exists())
      u.is_due = u.is_due ? *u.is_due && has_started : has_started;
    const auto plus = [&](Value sum, Value held) {
      return sum + (wait_.exists() ? select(has_started, held, 0) : held);
    };
    Value current = plus(input(u), bias_);
    if (i_.exists()) {
      current = u.limited(decayed(i_, current_kept_) + current, state_range);
      u.set(i_, current);
    }
    const Value charged = plus(decayed(v_before(), kept_) + current, drift_);
    if (spikes()) {
      const bool waits = wait_.exists() && threshold_.bounds().min < 0;
      fire(u, charged, waits ? select(has_started, threshold_, max(threshold_, 0)) : Value(threshold_));
    } else {
      pass_on(u, u.limited(charged, state_range));
    }
    if (wait_.exists()) s.set(wait_, max(wait_ - 1, 0));
    s.set(saturated_, saturated_ + u.if_due(u.clipped->bit()));
  }

 private:
  // Helps to write one update. It masks stores in the steps in which the neuron is not due (see `every`), and
  // tracks whether any value was clamped, for the counter `saturated`.
  struct Update {
    Step& s;
    std::optional<Mask> is_due;
    std::optional<Mask> clipped = std::nullopt;

    [[nodiscard]] Value if_due(Value value) const { return is_due ? select(*is_due, value, 0) : value; }
    void set(const State& state, Value value) const {
      s.set(state, is_due ? select(*is_due, value, state) : value);
    }
    Value limited(Value value, Bounds bounds) {
      const Value within = fit(value, bounds, Beyond::saturates);
      clipped = clipped ? *clipped || within != value : within != value;
      return within;
    }
  };

  // The program and `wait` were chosen for the keys' first values, so those may change only in ways that the
  // choice allows.
  void limit_live_keys() {
    const int reach =
        live_headroom * std::max({magnitude(bias_), magnitude(drift_), magnitude(threshold_), 1});
    for (LiveParam* key : {&bias_, &drift_, &threshold_}) {
      const int most = *caps_input_ ? magnitude(*key) : reach;
      const bool keeps_sign = key == &threshold_ && (counts_spikes() || *start_ != 1);
      if (!key->given()) {
        key->fix("give it a value in the network");
      } else if (keeps_sign ? key->bounds().min <= 0
                            : key != &threshold_ && *start_ != 1 && !wait_.exists()) {
        key->fix("with this 'start', give it a value above 0 in the network");
      } else {
        key->limit(keeps_sign ? 1 : -most, most, "the network's own values set these bounds");
      }
    }
    if (!spikes()) threshold_.omit();
  }

  [[nodiscard]] bool spikes() const { return threshold_.given(); }
  [[nodiscard]] bool counts_spikes() const { return *reset_ == "sinabs" || *most_spikes_ != 1; }
  [[nodiscard]] Mask is_above(Value v, Value threshold) const {
    return *fires_at_threshold_ ? v >= threshold : v > threshold;
  }
  [[nodiscard]] Value v_before() const {
    return *reset_ == "zero-next" ? select(is_above(v_, threshold_), v_reset_, v_) : Value(v_);
  }
  [[nodiscard]] Value floored(Value v) const { return v_floor_key_.given() ? max(v, v_floor_) : v; }

  static Value decayed(Value value, const Coefficient& kept) {
    if (kept.is(0)) return 0;
    return kept.is(1 << fraction_bits) ? value : scale(value, kept, fraction_bits, Round::toward_zero);
  }

  // For `caps_input`: an input large enough to fire the neuron from any v. There is none if the step's other
  // terms could then overflow.
  [[nodiscard]] std::optional<int> input_cap() const {
    std::int64_t margin = 0;
    for (const LiveParam* other : {&bias_, &drift_, &threshold_}) margin += magnitude(*other);
    return *caps_input_ && margin <= most_term / 2
               ? std::optional(state_range.max + 1 + static_cast<int>(margin))
               : std::nullopt;
  }

  Value input(Update& u) const {
    const std::optional<int> cap = input_cap();
    if (const int shift = 29 - gain_bits_; gain_.is(1 << 29) && shift >= 0) {
      const int most = cap ? ((*cap - 1) >> shift) + 1 : state_range.max >> shift;
      return u.limited(cap ? min(a_in_, most) : Value(a_in_), {-(state_range.max >> shift), most}) << shift;
    }
    const Value scaled = scale(a_in_, gain_, gain_bits_, Round::toward_zero);
    return u.limited(cap ? min(scaled, *cap) : scaled, {state_range.min, cap.value_or(state_range.max)});
  }

  void pass_on(Update& u, Value v) const {
    u.set(v_, v);
    if (!payload_shift_.given()) return;
    const Value nearest = (v + (1 << *payload_shift_) / 2) >> payload_shift_;
    u.s.emit(u.if_due(u.limited(nearest, {-*payload_limit_, *payload_limit_})));
  }

  void fire(Update& u, Value charged, Value threshold) const {
    const std::string_view rule = *reset_;
    const Mask was_above = is_above(v_, threshold);
    const Value owed = select(was_above, threshold, 0);
    if (rule == "subtract-late" || rule == "snntorch-no-delay") charged = charged - owed;
    if (rule == "zero-late") charged = select(was_above, v_reset_, charged);
    Value v = u.limited(*caps_input_ ? min(charged, state_range.max) : charged, state_range);
    if (counts_spikes()) return emit_count(u, v, threshold);
    const Mask fired = is_above(v, threshold);
    if (rule == "zero") v = select(fired, v_reset_, v);
    if (rule == "subtract" || rule == "snntorch-no-delay") v = v - select(fired, threshold, 0);
    if (rule == "snntorch-no-delay") v = v + owed;
    u.set(v_, floored(v));
    u.s.spike(u.is_due ? fired && *u.is_due : fired);
  }

  void emit_count(Update& u, Value v, Value threshold) const {
    Value count = select(v >= threshold, v / threshold, 0);
    if (*most_spikes_ > 1) count = min(count, most_spikes_);
    count = u.limited(count, {0, *payload_limit_});
    if (*reset_ == "zero") v = select(count > 0, v_reset_, v);
    if (*reset_ == "subtract" || *reset_ == "sinabs") v = v - count * threshold;
    u.set(v_, *reset_ == "sinabs" && !v_floor_key_.given() ? max(v, -threshold) : floored(v));
    u.s.emit(u.if_due(count));
  }

  PerNeuron<double> gain_key_{
      this, "gain", {.min = -most_term, .max = most_term, .fallback = 1, .doc = "Multiplies the DA"}};
  PerNeuron<double> current_decay_{this,
                                   "current_decay",
                                   {.min = 0,
                                    .max = 2,
                                    .optional = true,
                                    .doc = "Fraction of i lost in a step; without it there is no i"}};
  PerNeuron<double> decay_{
      this, "decay", {.min = 0, .max = 2, .fallback = 0, .doc = "Fraction of v lost in a step"}};
  Text reset_{this,
              "reset",
              {.choices = "zero|zero-late|zero-next|subtract|subtract-late|snntorch-no-delay|sinabs|none",
               .fallback = "zero",
               .doc = "What a spike does to v"}};
  PerNeuron<int> v_reset_key_{this, "v_reset", term("What the rules that begin with 'zero' set v to")};
  PerNeuron<int> v_floor_key_{
      this,
      "v_floor",
      {.min = state_range.min, .max = state_range.max, .optional = true, .doc = "v ends no step below it"}};
  PerNeuron<int> v_start_{this, "v_start", term("v until step 'start'")};
  Param most_spikes_{
      this,
      "most_spikes",
      {.min = 0, .max = 1 << 16, .fallback = 1, .doc = "In a step, as a payload; 0 for any number"}};
  Flag fires_at_threshold_{
      this, "fires_at_threshold", {.fallback = false, .doc = "Fires when v equals the threshold too"}};
  Flag caps_input_{
      this, "caps_input", {.fallback = false, .doc = "An input so large that it must fire is no overflow"}};
  Param payload_shift_{
      this, "payload_shift", {.min = 0, .max = 29, .optional = true, .doc = "Emits v / 2^this in each step"}};
  Param payload_limit_{
      this,
      "payload_limit",
      {.min = 1, .max = state_range.max, .fallback = state_range.max, .doc = "The largest payload"}};
  Param start_{this,
               "start",
               {.min = 1, .fallback = 1, .doc = "bias and drift act from this step after a load or reset"}};
  Param every_{this,
               "every",
               {.min = 1, .fallback = 1, .doc = "Updates only in the steps that equal start modulo this"}};

  State v_{this, "v", state_range};
  State i_{this, "i", state_range};
  State wait_{this, "wait", Unsigned{31}};
  State saturated_{this, "saturated", {}, Kept::counter};
  Dendrite a_in_{this, "a_in"};
  Coefficient gain_{this, "gain_words"};
  LiveParam bias_{this, "bias", term("Joins the input in each step"), RANVIER_PER_NEURON};
  Coefficient current_kept_{this, "current_kept_words"};
  Coefficient kept_{this, "kept_words"};
  LiveParam drift_{this, "drift", term("Joins v in each step"), RANVIER_PER_NEURON};
  LiveParam threshold_{this,
                       "threshold",
                       {.min = -most_term,
                        .max = most_term,
                        .optional = true,
                        .doc = "Fires when v exceeds it; without it, never"},
                       RANVIER_PER_NEURON};
  Coefficient v_reset_{this, "v_reset_words"};
  Coefficient v_floor_{this, "v_floor_words"};
  int gain_bits_ = 0;
  bool is_frozen_before_start_ = false;  // set if the state would change even with no input
};

}  // namespace

RANVIER_PLUGIN(neuron<NirNeuron>("nir_neuron", "NIR's I, LI, CubaLI, IF, LIF, CubaLIF and Threshold"))

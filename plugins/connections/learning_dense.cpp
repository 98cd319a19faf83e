// A connection on any wiring, whose weights and two tags follow Loihi's learning rules.
#include <array>
#include <ranvier/connectivity.hpp>

#include "loihi.hpp"
#include "rule.hpp"
#include "trace.hpp"

using namespace ranvier;
using loihi::Dependency;
using loihi::Name;

namespace {

constexpr int fraction_bits = 7;  // extra precision of a rule's sum, before stochastic rounding

// A post trace, which a variable of the target neuron may overwrite in every step.
struct PostTrace : loihi::Trace<State> {
  PostTrace(Model* model, const char* name, const char* impulse_key, const char* tau_key,
            const char* from_key)
      : Trace(model, name, impulse_key, tau_key),
        from{model,
             from_key,
             {.optional = true, .doc = "A variable of the target that sets the trace in every step"}} {}

  Text from;
  TargetVariable third_factor;
};

// A synapse field that learns, with the text of its rule and the parsed rule.
struct Plastic {
  Text text;
  Field& field;
  loihi::Rule rule = {};
};

struct WiredWeights : loihi::Messaging {
  Connectivity connectivity{this};
  PerSynapse<int> given_weights{this,
                                connectivity,
                                "weights",
                                {.doc = "Before step 1: a number, an array, a distribution or a column"}};

  template <class Visit>
  void for_each_weight(Visit visit) const {
    if (given_weights.least() == given_weights.greatest()) return visit(given_weights.least());
    for (Index source = 0; source < pre.size(); ++source) {
      for (const double given : given_weights.of(source, connectivity.targets(source)))
        visit(static_cast<int>(given));
    }
  }
};

class LearningDense : public loihi::Weighted<WiredWeights> {
 public:
  LearningDense() : Weighted("mixed") {}

  void check(Check& c) const override {
    if (std::ranges::none_of(plastic_, [](const Plastic& p) { return p.text.given(); })) {
      c.fail("it needs at least one rule: 'dw', 'dd' or 'dt'");
    }
  }

  void prepare(Check& c) override {
    Weighted::prepare(c);
    if (uses_payload() && !graded) {
      c.fail(graded_spike_cfg_,
             "\"{}\" reads payloads, so it needs a graded source, and num_message_bits must not be 0",
             *graded_spike_cfg_);
    }
    weights.set_bounds(range);
    parse_rules(c);
    prepare_learning_rate(c);
    delays_.set_bounds(given_delays_.bounds());
    if (given_delays_.greatest() == 0) delays_.omit();
    for (Field* tag : {&tag_1_, &tag_2_}) {
      if (*reset_tags_ == "both" || *reset_tags_ == tag->name()) tag->set_kept(Kept::until_reset);
    }
    // A tag that nothing changes and that is the same everywhere takes no bits.
    for (const auto& [plastic, given] :
         {std::pair{&plastic_[1], &given_tag_2_}, {&plastic_[2], &given_tag_1_}}) {
      if (plastic->rule.empty() && given->bounds().min == given->bounds().max) {
        plastic->field.set_bounds(given->bounds());
      }
    }

    for (std::size_t i = 0; i < x_.size(); ++i) {
      prepare_trace(x_[i], trace_name(Name::x1, i));
    }
    for (std::size_t i = 0; i < y_.size(); ++i) {
      prepare_trace(y_[i], trace_name(Name::y1, i));
      if (!y_[i].from.given()) continue;
      y_[i].third_factor = third_factor(c, y_[i].from);
      if (!y_[i].tau.given()) y_[i].keep_for(65535);
      drop_impulse(c, y_[i], y_[i].from);
    }
    if (uses_payload()) drop_impulse(c, x_[0], graded_spike_cfg_);
    if (y0_from_.given()) post_spike_ = third_factor(c, y0_from_);
  }

  void row(Index source, Row& r) const override {
    const std::span<const Index> targets = connectivity.targets(source);
    const auto column = [&](const PerSynapse<int>& key) {
      return key.least() == key.greatest() || !r.needs_fields()
                 ? std::vector<double>(targets.size(), key.least())
                 : key.of(source, targets);
    };
    const std::array columns{column(given_weights), column(given_tag_1_), column(given_tag_2_),
                             column(given_delays_)};
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const auto at = [&](std::size_t which) { return static_cast<int>(columns[which][i]); };
      const FieldValue first = weights(mantissa(at(0)));
      rows == Rows::dense ? r.add(first) : r.add(targets[i], first);
      for (const FieldValue value : {tag_1_(at(1)), tag_2_(at(2)), delays_(at(3))}) r.set(value);
    }
  }

  void programs(Programs& p) const override {
    Weighted::programs(p);
    p.sources({}, [&](SourcePass& s) { note_pre_spike(s); });
    p.targets({}, [&](TargetPass& s) { note_post_spike(s); });

    const Schedule replay{.period = *t_epoch_, .repeat = *t_epoch_};
    p.sources(replay, [&](SourcePass& s) {
      for (const auto& trace : x_) trace.replay(s, tx_);
      s.set(row_due_, ((Mask(depends_on(Dependency::pre_spike)) && tx_ > 0) || epoch_due(s)).bit());
    });
    p.targets(replay, [&](TargetPass& s) {
      for (const auto& trace : y_) trace.replay(s, ty_);
    });

    const Variable* column_due = depends_on(Dependency::post_spike) ? &ty_ : nullptr;
    p.synapses({.period = *t_epoch_, .gate = &learning_, .source_flag = &row_due_, .target_flag = column_due},
               [&](SynapsePass& s) { learn(s); });

    // Replaying the epoch decays the traces, so restore the traces that hold third factors.
    p.targets({.period = *t_epoch_}, [&](TargetPass& s) { copy_third_factors(s); });
  }

 private:
  static Name trace_name(Name first, std::size_t i) {
    return static_cast<Name>(static_cast<std::size_t>(first) + i);
  }

  [[nodiscard]] bool uses_payload() const { return *graded_spike_cfg_ != "use_regular_impulse"; }

  template <class Test>
  [[nodiscard]] bool any_product(Test test) const {
    return std::ranges::any_of(plastic_, [&](const Plastic& p) { return std::ranges::any_of(p.rule, test); });
  }

  [[nodiscard]] bool depends_on(Dependency dependency) const {
    return any_product([&](const loihi::Product& product) { return product.dependency == dependency; });
  }

  template <class Trace>
  void prepare_trace(Trace& trace, Name name) const {
    const auto reads = [&](const loihi::Product& product) {
      return std::ranges::count(product.factors, name, &loihi::Factor::name) != 0;
    };
    trace.prepare(*t_epoch_, any_product(reads), any_product([&](const loihi::Product& product) {
      return product.dependency != Dependency::epoch && reads(product);
    }));
  }

  // The rate adds to the exponent of each product of `dw`, which must stay in Loihi's range.
  void prepare_learning_rate(const Check& c) {
    const loihi::Rule& rule = plastic_[0].rule;
    if (rule.empty()) {
      if (learning_rate_.given()) c.fail(learning_rate_, "it multiplies 'dw', so it needs that rule");
      return learning_rate_.fix("it multiplies 'dw', which this connection lacks");
    }
    const auto [low, high] = std::ranges::minmax(rule, {}, &loihi::Product::exponent);
    const double least = std::ldexp(1, -fraction_bits - low.exponent);
    const double greatest = std::ldexp(1, 8 - high.exponent);
    const char* reason = "it is a power of two that keeps each exponent of 'dw' in -7..8";
    if (*learning_rate_ != std::exp2(std::ilogb(*learning_rate_)) || *learning_rate_ < least ||
        *learning_rate_ > greatest)
      c.fail(learning_rate_, "{} is not one of {}, {}, .. {}: {}", *learning_rate_, least, 2 * least,
             greatest, reason);
    learning_rate_.limit(least, greatest, reason);
    rate_exponent_.follow(learning_rate_, Conversion().then(RANVIER_LOG2));
  }

  void parse_rules(const Check& c) {
    for (Plastic& plastic : plastic_) {
      if (!plastic.text.given()) continue;
      try {
        plastic.rule = loihi::parse_rule(*plastic.text);
      } catch (const std::invalid_argument& error) {
        c.fail(plastic.text, "{}", error.what());
      }
      for (const loihi::Product& product : plastic.rule) {
        if (product.dependency != Dependency::epoch) continue;
        if (decimation_ && *decimation_ != product.decimation) {
          c.fail(plastic.text, "the rules use both u{} and u{}, but a connection has only one K",
                 *decimation_, product.decimation);
        }
        decimation_ = product.decimation;
      }
    }
  }

  [[nodiscard]] TargetVariable third_factor(const Check& c, const Text& key) const {
    const TargetVariable found = find_in_target(std::string(*key));
    if (!found.exists()) c.fail(key, "the target's model has no variable '{}'", *key);
    return found;
  }

  template <class Trace>
  static void drop_impulse(const Check& c, Trace& trace, const Text& because) {
    if (*trace.impulse != 0) {
      c.warn(trace.impulse, "{} has no effect with {} = \"{}\"", *trace.impulse, because.key(), *because);
    }
    trace.has_impulse = false;
    trace.impulse.fix(std::string("it has no effect with '") + because.key() + "'");
  }

  // Records the step within the epoch of the latest spike. An earlier spike of the epoch adds its impulse to
  // the traces at once.
  template <class Traces>
  void note_spike(const Pass& s, const Variable& latest, Mask spiked, const Traces& traces) const {
    const Value clock = s.clock(*t_epoch_);
    const Value position = select(clock == 0, t_epoch_, clock);
    const Value earlier = select(position == 1, 0, latest);
    for (const auto& trace : traces) trace.bump(s, spiked && earlier > 0);
    s.set(latest, select(spiked, position, earlier));
  }

  void note_pre_spike(const SourcePass& s) const {
    Mask counts = s.payload() != 0;
    if (uses_payload()) {
      const SourceState& x1 = x_[0].stored;
      const Value byte = s.payload() & 255;
      const Value half = min((byte + ((byte >> 1) & 1)) >> 1, 127);  // ties go to the even number
      if (*graded_spike_cfg_ == "overwrite") {
        s.set(x1, select(counts, half, x1));
      } else if (*graded_spike_cfg_ == "add_with_saturation") {
        s.set(x1, min(x1 + half, 127));
      } else {
        counts = x1 + half > 127;
        s.set(x1, x1 + half - select(counts, 127, 0));
      }
    }
    note_spike(s, tx_, counts, x_);
  }

  void note_post_spike(const TargetPass& s) const {
    note_spike(s, ty_, (post_spike_.exists() ? post_spike_ : s.payload()) != 0, y_);
    copy_third_factors(s);
  }

  void copy_third_factors(const TargetPass& s) const {
    for (const PostTrace& trace : y_) {
      if (trace.third_factor.exists()) s.set(trace.stored, saturate(trace.third_factor, loihi::trace_range));
    }
  }

  [[nodiscard]] Mask epoch_due(const Pass& s) const {
    return decimation_ ? s.clock(*t_epoch_ << *decimation_) == 0 : Mask(false);
  }

  [[nodiscard]] Value read(Name name, Dependency when) const {
    const auto trace = [&](const auto& which) -> Value {
      if (when == Dependency::epoch) return which.stored;
      return which.at(when == Dependency::pre_spike ? Value(tx_) : Value(ty_));
    };
    switch (name) {
      case Name::x0: return (tx_ > 0).bit();
      case Name::y0: return (ty_ > 0).bit();
      case Name::x1: return trace(x_[0]);
      case Name::x2: return trace(x_[1]);
      case Name::y1: return trace(y_[0]);
      case Name::y2: return trace(y_[1]);
      case Name::y3: return trace(y_[2]);
      case Name::w: return weights;
      case Name::d: return tag_2_;
      default: return tag_1_;
    }
  }

  [[nodiscard]] Value evaluate(const Pass& s, const loihi::Product& product, Value rate_exponent) const {
    // The product is split in two so that neither half overflows: the mantissa and the first 27 bits of
    // factors, and the other factors.
    std::array<Value, 2> halves{product.mantissa, 1};
    int bits = 0;
    for (const loihi::Factor& factor : product.factors) {
      Value value = read(factor.name, product.dependency) + factor.offset;
      if (factor.sign_only) {
        value = sign(value);
      } else if (factor.offset != 0) {
        value = saturate(value, Signed{factor.bits() + 1});
      }
      bits += factor.bits();
      Value& half = halves[bits <= 27 ? 0 : 1];
      half = half * value;
    }
    const int shift = std::max(0, 4 + bits - 15);
    const Value reduced = bits <= 27 ? halves[0] >> shift : scale(halves[0], halves[1], shift, Round::down);
    const Mask due = product.dependency == Dependency::pre_spike    ? tx_ > 0
                     : product.dependency == Dependency::post_spike ? ty_ > 0
                                                                    : epoch_due(s);
    return select(due, saturate(reduced << (rate_exponent + (product.exponent + fraction_bits)), Signed{16}),
                  0);
  }

  // Every rule reads the fields as they were before this update.
  void learn(const SynapsePass& s) const {
    std::vector<std::pair<const Field*, Value>> updates;
    for (const Plastic& plastic : plastic_) {
      if (plastic.rule.empty()) continue;
      const Value rate_exponent = &plastic.field == &weights ? Value(rate_exponent_) : Value(0);
      Value sum = plastic.field << fraction_bits;
      for (const loihi::Product& product : plastic.rule) {
        sum = saturate(sum + evaluate(s, product, rate_exponent), Signed{16});
      }
      updates.emplace_back(&plastic.field,
                           saturate(s.round_randomly(sum, fraction_bits), plastic.field.bounds()));
    }
    for (const auto& [field, value] : updates) s.set(*field, value);
  }

  Field tag_1_{this, "tag_1", Signed{9}};
  Field tag_2_{this, "tag_2", Unsigned{8}};
  Delay delays_{this, "delays", {0, 0}};
  std::array<Plastic, 3> plastic_{{
      {{this, "dw", {.optional = true, .doc = "Rule for the weights"}}, weights},
      {{this, "dd", {.optional = true, .doc = "Rule for tag_2"}}, tag_2_},
      {{this, "dt", {.optional = true, .doc = "Rule for tag_1"}}, tag_1_},
  }};
  LiveKey<double> learning_rate_{
      this,
      "learning_rate",
      {.min = 0x1p-15, .max = 0x1p15, .fallback = 1, .doc = "A power of two that multiplies 'dw'"}};
  Word rate_exponent_{this, "rate_exponent"};
  PerSynapse<int> given_tag_1_{
      this,
      connectivity,
      "tag_1",
      {.min = -256, .max = 255, .fallback = 0, .doc = "Before step 1, given as the weights are"}};
  PerSynapse<int> given_tag_2_{
      this, connectivity, "tag_2", {.min = 0, .max = 255, .fallback = 0, .doc = "Likewise"}};
  PerSynapse<int> given_delays_{this, connectivity, "delays", loihi::delay_spec};
  Text reset_tags_{this,
                   "reset_tags",
                   {.choices = "none|tag_1|tag_2|both",
                    .fallback = "none",
                    .doc = "The tags that a reset restores, as it should an eligibility"}};
  Param t_epoch_{this, "t_epoch", {.min = 1, .max = 63, .fallback = 1, .doc = "Steps between updates"}};
  Text graded_spike_cfg_{
      this,
      "graded_spike_cfg",
      {.choices = "use_regular_impulse|overwrite|add_with_saturation|add_without_saturation",
       .fallback = "use_regular_impulse",
       .doc = "How a pre spike reaches x1"}};
  LiveFlag learning_{this, "learning", {.fallback = true, .doc = "Off freezes the fields; the traces go on"}};
  std::array<loihi::Trace<SourceState>, 2> x_{
      {{this, "x1", "x1_impulse", "x1_tau"}, {this, "x2", "x2_impulse", "x2_tau"}}};
  std::array<PostTrace, 3> y_{{{this, "y1", "y1_impulse", "y1_tau", "y1_from"},
                               {this, "y2", "y2_impulse", "y2_tau", "y2_from"},
                               {this, "y3", "y3_impulse", "y3_tau", "y3_from"}}};
  Text y0_from_{this,
                "y0_from",
                {.optional = true,
                 .doc = "A variable of the target that marks a post spike, in place of its real ones"}};
  SourceState tx_{this, "tx", {}, Kept::hidden};
  State ty_{this, "ty", {}, Kept::hidden};
  SourceState row_due_{this, "row_due", {}, Kept::hidden};
  TargetVariable post_spike_;
  std::optional<int> decimation_;
};

}  // namespace

RANVIER_PLUGIN(connection<LearningDense>("learning_dense",
                                         "A full matrix or any other wiring, which learns by Loihi's rules"))

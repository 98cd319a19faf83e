// Connections with real weights and delays in ms, on every wiring rule.
#pragma once

#include <ranvier/connectivity.hpp>

#include "keys.hpp"

namespace standard {

class RealSynapses : public Connection {
 public:
  void prepare(Check& c) override {
    const double least = w_min.given() || has_usual_bounds_ ? *w_min : given_weights_.least();
    const double greatest = w_max.given() || has_usual_bounds_ ? *w_max : given_weights_.greatest();
    if (given_weights_.least() < least || given_weights_.greatest() > greatest) {
      c.fail(given_weights_, "they may span {}..{}, outside w_min..w_max, which is {}..{}",
             given_weights_.least(), given_weights_.greatest(), least, greatest);
    }
    weights.set_bounds({least, greatest});

    const bool has_delays = given_delays_.given() || given_delays_.greatest() != 0;
    if (has_delays && std::round(given_delays_.least() / dt()) < 1)
      c.fail(given_delays_, "a delay may be {} ms, and the shortest is one step, {} ms",
             given_delays_.least(), dt());
    if (further_steps(given_delays_.greatest()) >= most_steps) {
      c.fail(given_delays_, "a delay may be {} ms, and the longest is {} steps, {} ms",
             given_delays_.greatest(), most_steps, most_steps * dt());
    }
    delay.set_bounds({static_cast<int>(further_steps(given_delays_.least())),
                      static_cast<int>(further_steps(given_delays_.greatest()))});
  }

  void row(Index source, Row& r) const override {
    connectivity_.add_row(source, r, given_weights_.into(weights),
                          given_delays_.into(delay, [this](double time) { return further_steps(time); }));
  }

 private:
  static constexpr int most_steps = 4096;

  [[nodiscard]] double further_steps(double time) const { return std::max(std::round(time / dt()) - 1, 0.0); }

  Connectivity connectivity_{this};
  PerSynapse<double> given_weights_{
      this,
      connectivity_,
      "weights",
      {.min = -1e30, .max = 1e30, .doc = "In the unit of the target's DA: nA, uS or mV"}};
  PerSynapse<double> given_delays_{
      this, connectivity_, "delays", {.min = 0, .fallback = 0, .doc = "Delays, ms; by default one step"}};

 protected:
  static NumberSpec<double> bound(std::optional<double> fallback, const char* doc) {
    return {.min = -1e30, .max = 1e30, .fallback = fallback, .optional = true, .doc = doc};
  }

  // Without fallbacks, the bounds are by default those of the first weights.
  explicit RealSynapses(std::optional<double> least = {}, std::optional<double> greatest = {})
      : w_min(this, "w_min", bound(least, "The least that a weight may become")),
        w_max(this, "w_max", bound(greatest, "The greatest that a weight may become")),
        has_usual_bounds_(least.has_value()) {}

  Real w_min, w_max;
  RealField weights{this, "weights"};
  Delay delay{this, "further_steps", {0, 0}};

 private:
  bool has_usual_bounds_;
};

struct StaticSynapses : RealSynapses {
  StaticSynapses() { graded = true; }
};

// Markram, Wang and Tsodyks (1998). A source's synapses see the same intervals, and so share their state.
class TsodyksMarkram : public RealSynapses {
 public:
  void prepare(Check& c) override {
    RealSynapses::prepare(c);
    efficacy_.start_with(use_.first());
  }

  void programs(Programs& p) const override {
    p.sources({.early = true}, [&](SourcePass& s) {
      const Mask fires = s.payload() != 0;
      const Float left = decayed(u_, tau_facil_, dt()), missing = decayed(depleted_, tau_rec_, dt());
      const Float raised = min(left + use_ * (1 - left), 1);
      s.set(efficacy_, raised * (1 - missing));
      s.set(u_, select(fires, raised, left));
      s.set(depleted_, select(fires, min(missing + efficacy_, 1), missing));
    });
    p.weight([&] { return weights * efficacy_; });
  }

 private:
  LiveReal use_{
      this,
      "U",
      {.min = 0, .max = 1, .fallback = 0.5, .doc = "Share of the resources that a first spike uses"}};
  LiveReal tau_rec_{this, "tau_rec", from_zero(100, "Time constant of recovery, ms")};
  LiveReal tau_facil_{this, "tau_facil", from_zero(0, "Time constant of facilitation, ms; 0 for none")};
  RealSourceState u_{this, "u", {0, 1}};
  RealSourceState depleted_{this, "depleted", {0, 1}};  // 1 - x, which keeps its digits as it recovers
  RealSourceState efficacy_{this, "efficacy", {0, 1}};  // the share of its weight that a spike delivers
};

// STDP over all pairs of an arrival and a target's spike. An arrival counts as earlier than a spike in its
// step.
class PairStdp : public RealSynapses {
 public:
  PairStdp() : RealSynapses(0, 1) {}

  void prepare(Check& c) override {
    if (static_cast<float>(*w_min) >= static_cast<float>(*w_max))
      c.fail(w_max, "{} is not above w_min, which is {}", *w_max, *w_min);
    if (dependence() == Dependence::power_law && *w_min < 0)
      c.fail(w_min, "a power law needs weights from 0 on");
    const auto require_use = [&](const Key& key, bool is_used) {
      if (key.given() && !is_used) c.fail(key, "the dependence \"{}\" does not use it", *dependence_);
    };
    require_use(mu_plus_, dependence() >= Dependence::guetig);
    require_use(mu_minus_, dependence() == Dependence::guetig);
    require_use(w_0_, dependence() == Dependence::power_law);
    RealSynapses::prepare(c);
    span_ = delay.bounds().max + 2;
    x_.set_width(span_);
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) {
      s.set(x_, s.clock(span_),
            decayed(x_before(s, 1), tau_plus_, dt()) + to_float((s.payload() != 0).bit()));
    });
    p.targets({}, [&](TargetPass& s) {
      s.set(fired_, (s.payload() != 0).bit());
      s.set(y_, decayed(y_ + to_float(fired_), tau_minus_, dt()));
    });
    p.synapses({.gate = &learning_, .target_flag = &fired_}, [&](SynapsePass& s) {
      s.set(weights, min(weights + a_plus_ * x_before(s, delay + 1) * room_to_rise(), w_max));
    });
    p.arrivals({.gate = &learning_},
               [&](SynapsePass& s) { s.set(weights, max(weights - a_minus_ * y_ * room_to_fall(), w_min)); });
  }

 private:
  enum class Dependence : std::uint8_t { additive, multiplicative, guetig, power_law };
  [[nodiscard]] Dependence dependence() const { return dependence_.choice<Dependence>(); }

  [[nodiscard]] Float x_before(const Hook& s, Value steps) const {
    const Value place = s.clock(span_) - steps;
    return x_[place + select(place < 0, span_, 0)];
  }

  // A change is the learning rate times a trace times one of these two.
  [[nodiscard]] Float room_to_rise() const {
    if (dependence() == Dependence::power_law) return w_0_ * pow(weights / w_0_, *mu_plus_);
    return room(w_max - weights, *mu_plus_);
  }
  [[nodiscard]] Float room_to_fall() const {
    return dependence() == Dependence::power_law ? Float(weights) : room(weights - w_min, *mu_minus_);
  }
  [[nodiscard]] Float room(Float distance, double exponent) const {
    const double range = *w_max - *w_min;
    if (dependence() == Dependence::additive) return range;
    return dependence() == Dependence::multiplicative ? distance : range * pow(distance / range, exponent);
  }

  Text dependence_{this,
                   "dependence",
                   {.choices = "additive|multiplicative|guetig|power_law",
                    .fallback = "additive",
                    .doc = "How a change depends on the weight"}};
  LiveReal a_plus_{this, "A_plus", from_zero(0.01, "Learning rate of potentiation")};
  LiveReal a_minus_{this, "A_minus", from_zero(0.01, "Learning rate of depression")};
  LiveReal tau_plus_{this, "tau_plus", positive(20, "Time constant of potentiation, ms")};
  LiveReal tau_minus_{this, "tau_minus", positive(20, "Time constant of depression, ms")};
  Real mu_plus_{
      this,
      "mu_plus",
      {.min = 0, .max = 16, .fallback = 0.5, .doc = "Exponent of potentiation, for guetig and power_law"}};
  Real mu_minus_{
      this, "mu_minus", {.min = 0, .max = 16, .fallback = 0.5, .doc = "Exponent of depression, for guetig"}};
  Real w_0_{
      this, "w_0", {.min = 1e-30, .max = 1e30, .fallback = 0.001, .doc = "The power law's reference weight"}};
  LiveFlag learning_{this, "learning", {.fallback = true, .doc = "Off freezes the weights"}};
  RealSourceState x_{this, "x", {}, Kept::hidden};  // a ring of the source's trace in its last steps
  RealState y_{this, "y"};                          // the target's trace, as the next step's arrivals see it
  State fired_{this, "fired", {}, Kept::hidden};
  int span_ = 0;
};

}  // namespace standard

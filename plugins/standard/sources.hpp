// Poisson spikes, and currents that vary in time.
#pragma once

#include <numbers>
#include <ranvier/neuron.hpp>

#include "clock.hpp"

namespace standard {

struct PoissonSource : Neuron {
  NeuronLiveReal rate{this, "rate", from_zero(1, "Mean rate, Hz")};
  PerNeuron<double> start{this, "start", from_zero(0, "It is silent until then, ms")};
  PerNeuron<double> duration{
      this, "duration", {.min = 0, .optional = true, .doc = "And again after so long, ms"}};
  Coefficient first{this, "start_step"}, last{this, "stop_step"};
  Clock clock{this};

  void prepare(Check& c) override {
    const double highest = 1000 / dt();
    if (const double fastest = std::ranges::max(rate.values()); fastest > highest)
      c.fail(rate, "{} Hz is more than a spike in each step of {} ms, which is {} Hz", fastest, dt(),
             highest);
    rate.narrow(0, highest);
    first.fill([&](double time) { return clock.step_at(c, start, time); }, start);
    last.fill({Clock::never});
    if (duration.given())
      last.fill([&](double from, double span) { return clock.step_at(c, duration, from + span); }, start,
                duration);
    if (first.is(0) && !duration.given()) clock.omit();
  }

  void step(Step& s) const override {
    const Value now = clock.tick(s);
    const Value cutoff = to_integer(rate * (dt() / 1000 * 0x1p30), Round::toward_zero);
    s.spike(s.random(30) < cutoff && now > first && now <= last);
  }
};

// A pass at time t gives the current from t to t + dt, so the first step has none.
class Current : public Connection {
 protected:
  Current() { rows = Rows::none; }

  void check(Check& c) const override {
    if (!c.names_dendrite())
      c.fail("a current must name its DA, as in to = \"cells.current\", since the default is a synapse's");
  }
};

// A current that needs no source.
class Generator : public Current {
 protected:
  void check(Check& c) const override {
    Current::check(c);
    if (pre.size() != 0) c.fail("it makes its own current, and takes no 'from'");
  }

  Clock clock{this};
};

// A current that flows from `start` until `stop`.
class TimedCurrent : public Generator {
 public:
  void prepare(Check& c) override {
    if (stop_.given()) require_order(c, start_, stop_);
    first_.fill([&](double time) { return clock.step_at(c, start_, time); }, start_);
    end_.fill({Clock::never});
    if (stop_.given()) end_.fill([&](double time) { return clock.step_at(c, stop_, time); }, stop_);
  }

  void programs(Programs& p) const override {
    p.targets({}, [&](TargetPass& s) {
      const Value now = clock.tick(s);
      s.add_to_dendrite(select(now >= first_ && now < end_, current(s, now - first_), 0));
    });
  }

 private:
  // `elapsed` counts the steps since `start`, and is negative before it.
  [[nodiscard]] virtual Float current(const Hook& s, Value elapsed) const = 0;

  PerNeuron<double> start_{this, "start", from_zero(0, "When it starts, ms")};
  PerNeuron<double> stop_{this, "stop", {.min = 0, .optional = true, .doc = "When it stops, ms"}};
  Coefficient first_{this, "start_step"}, end_{this, "stop_step"};
};

class DcCurrent : public TimedCurrent {
  [[nodiscard]] Float current(const Hook& /*s*/, Value /*elapsed*/) const override { return amplitude_; }

  NeuronLiveReal amplitude_{this, "amplitude", any(1, "The current, nA")};
};

// Its phase is an integer that wraps, with 2^32 counts to a turn, so it does not lose digits as time passes.
class SineCurrent : public TimedCurrent {
 public:
  void prepare(Check& c) override {
    TimedCurrent::prepare(c);
    const double highest = 500 / dt();
    if (const double fastest = std::ranges::max(frequency_.values()); fastest > highest)
      c.fail(frequency_, "{} Hz is above {} Hz, the highest that steps of {} ms can show", fastest, highest,
             dt());
    frequency_.narrow(0, highest);
    first_angle_.fill(
        [](double degrees) {
          return static_cast<int>(std::llround(std::remainder(degrees / 360, 1) * 0x1p32));
        },
        phase_);
  }

 private:
  static Float sine(Value angle) {
    const Value mirrored = select((angle ^ wrap(angle << 1, 32)) < 0, wrap(Bounds{}.min - angle, 32), angle);
    const Float x = to_float(mirrored) * (std::numbers::pi * 0x1p-31);
    Float series = 1;
    for (int k = 13; k > 1; k -= 2) series = 1 - series * (x * x) * (1.0 / (k * (k - 1)));
    return x * series;
  }

  [[nodiscard]] Float current(const Hook& s, Value elapsed) const override {
    const Value turn = to_integer(min(frequency_ * (dt() / 1000 * 0x1p32), 0x1.fffffep30), Round::nearest);
    s.set(angle_, select(elapsed > 0, wrap(angle_ + turn, 32), 0));
    return offset_ + amplitude_ * sine(wrap(angle_ + first_angle_, 32));
  }

  NeuronLiveReal amplitude_{this, "amplitude", any(1, "Amplitude, nA")};
  NeuronLiveReal offset_{this, "offset", any(0, "Mean, nA")};
  NeuronLiveReal frequency_{this, "frequency", from_zero(10, "Frequency, Hz")};
  PerNeuron<double> phase_{
      this, "phase", {.min = -1e9, .max = 1e9, .fallback = 0, .doc = "Phase at `start`, degrees"}};
  Coefficient first_angle_{this, "first_angle"};
  State angle_{this, "angle", {}, Kept::hidden};
};

class NoiseCurrent : public TimedCurrent {
 public:
  void prepare(Check& c) override {
    TimedCurrent::prepare(c);
    if (!interval_.given()) return steps_.fill({1});
    steps_.fill([&](double time) { return clock.step_at(c, interval_, time); }, interval_);
    if (steps_.bounds().min < 1) c.fail(interval_, "it is shorter than a step, which is {} ms", dt());
  }

 private:
  [[nodiscard]] Float current(const Hook& s, Value elapsed) const override {
    const Mask is_due = left_ <= 0 || elapsed <= 0;
    s.set(draw_, select(is_due, normal(s), draw_));
    s.set(left_, select(is_due, steps_, left_) - 1);
    return mean_ + stdev_ * draw_;
  }

  NeuronLiveReal mean_{this, "mean", any(0, "Mean, nA")};
  NeuronLiveReal stdev_{this, "stdev", from_zero(1, "Standard deviation, nA")};
  PerNeuron<double> interval_{
      this, "interval", {.min = 0, .optional = true, .doc = "Time between draws, ms; by default one step"}};
  Coefficient steps_{this, "interval_steps"};
  RealState draw_{this, "draw", {}, Kept::hidden};
  State left_{this, "steps_left", {}, Kept::hidden};
};

class StepCurrent : public Generator {
 public:
  void prepare(Check& c) override {
    if (times_.size() != amplitudes_.size())
      c.fail(amplitudes_, "it has {} values, and 'times' has {}", amplitudes_.size(), times_.size());
    // Level k lasts until step ends[k]. Changes up to step 1 are all due in the first pass, so they set level
    // 0.
    std::vector<int> ends, levels{0};
    for (std::size_t i = 0; i < times_.size(); ++i) {
      const int step = clock.step_at(c, times_, times_[i]);
      if (i != 0 && step <= clock.step_at(c, times_, times_[i - 1]))
        c.fail(times_, "{} ms does not fall in a later step than {} ms", times_[i], times_[i - 1]);
      if (step > 1) ends.push_back(step);
      levels.resize(ends.size() + 1);
      levels.back() = std::bit_cast<int>(static_cast<float>(amplitudes_[i]));
    }
    ends.push_back(Clock::never);
    ends_.fill(std::move(ends));
    levels_.fill(std::move(levels));
  }

  void programs(Programs& p) const override {
    p.targets({}, [&](TargetPass& s) {
      s.set(level_, level_ + (clock.tick(s) >= ends_[level_]).bit());
      s.add_to_dendrite(Float::from_bits(levels_[level_]) * gain_);
    });
  }

 private:
  Array<double> times_{this, "times", {.min = 0, .rank = 1, .doc = "When the current changes, ms"}};
  Array<double> amplitudes_{
      this,
      "amplitudes",
      {.min = -1e30, .max = 1e30, .rank = 1, .doc = "The current from each of those times on, nA"}};
  NeuronLiveReal gain_{this, "gain", any(1, "A factor of the current")};
  Table ends_{this, "ends"}, levels_{this, "levels"};
  State level_{this, "level", {}, Kept::hidden};
};

class InputCurrent : public Current {
 public:
  void check(Check& c) const override {
    Current::check(c);
    if (pre.size() != 1 && pre.size() != post.size())
      c.fail("'from' must have one neuron, or one for each of the {} of 'to', and it has {}", post.size(),
             pre.size());
  }

  void programs(Programs& p) const override {
    p.sources({}, [&](SourcePass& s) { s.set(payload_, s.payload()); });
    p.targets(
        {}, [&](TargetPass& s) { s.add_to_dendrite(to_float(payload_.at_source(s.index())) * amplitude_); });
  }

 private:
  NeuronLiveReal amplitude_{this, "amplitude", any(1, "The current for a payload of 1, nA")};
  SourceState payload_{this, "payload", {}, Kept::hidden};
};

}  // namespace standard

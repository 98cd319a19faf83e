// Models that try real DAs and the integrators.
#include <ranvier/connectivity.hpp>
#include <ranvier/neuron.hpp>
#include <ranvier/real.hpp>

using namespace ranvier;

namespace {

struct RealMeter : Neuron {
  RealState sum{this, "sum"};
  RealDendrite input{this, "input"};

  void step(Step& s) const override { s.set(sum, input); }
};

struct RealFeed : Connection {
  Connectivity connectivity{this};
  PerSynapse<double> given{this, connectivity, "weights", {.fallback = 1}};
  Real bound{this, "bound", {.optional = true}};
  Text hook{this,
            "hook",
            {.choices = "field|growing|exp|root|finish|whole_finish|pass|mixed", .fallback = "field"}};
  RealField weights{this, "weights"};
  RealSourceState gain{this, "gain", {0, 4}};

  void prepare(Check& /*c*/) override {
    graded = true;
    weights.set_bounds(bound.given() ? RealBounds{-*bound, *bound}
                                     : RealBounds{given.least(), given.greatest()});
  }

  void row(Index source, Row& r) const override { connectivity.add_row(source, r, given.into(weights)); }

  void programs(Programs& p) const override {
    if (*hook == "growing") {
      p.sources({.early = true}, [&](SourcePass& s) { s.set(gain, gain + 1); });
      p.weight([&] { return weights * gain; });
    } else if (*hook == "exp") {
      p.weight([&] { return min(max(exp(weights), 0), 10); });
    } else if (*hook == "root") {
      p.weight([&] { return sqrt(weights); });
    } else if (*hook == "finish") {
      p.finish([](Float sum) { return sum * sum; });
    } else if (*hook == "whole_finish") {
      p.finish([](Value sum) { return sum; });
    } else if (*hook == "pass") {
      p.weight([] { return 0; });
      p.targets({}, [&](TargetPass& s) {
        s.add_to_dendrite(s.index());
        s.add_to_dendrite(exp(to_float(s.step()) * 20 - 60));
      });
    } else if (*hook == "mixed") {
      p.targets({}, [&](TargetPass& s) { s.add_to_dendrite(0.25); });
    }
  }
};

// Joins each source to target 0 twice, by a field that is not called `weights`.
struct RealPair : Connection {
  Flag is_capped{this, "is_capped", {.fallback = false}};
  RealField w{this, "w", {0, 1}};

  void row(Index /*source*/, Row& r) const override {
    for (const double each : {0.25, 0.625}) r.add(0, w(each));
  }

  void programs(Programs& p) const override {
    p.weight([&] { return *is_capped ? min(w, 0.5) : Float(w); });
  }
};

struct Equations : Neuron {
  Text method{this, "method", {.choices = "euler|exponential_euler|rk2|rk4|exact"}};
  Text system{this, "system", {.choices = "chain|spring|logistic|product|own"}};
  LiveRealPerNeuron tau{this, "tau", {.fallback = 5}};
  InitialReal x{this, "x", {.fallback = 0}}, y{this, "y", {.fallback = 1}};

  void step(Step& s) const override {
    const auto [next_x, next_y] = integrate(method.choice<Method>(), dt(), {x, y}, [&](Float a, Float b) {
      if (*system == "chain") return std::array{(b - a) / 5, -b / tau};
      if (*system == "spring") return std::array{b, -a};
      if (*system == "logistic") return std::array{a * (1 - a), Float(0)};
      if (*system == "own") return std::array{-x / 5, -b};
      return std::array{-a * b, Float(0)};
    });
    s.set(x, next_x);
    s.set(y, next_y);
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<RealMeter>("real_meter", "Keeps the sum of its real DA"),
               connection<RealFeed>("real_feed", "Gives floats from each kind of hook"),
               connection<RealPair>("real_pair", "Repeats a pair"),
               neuron<Equations>("equations", "Integrates two variables"))

// A Loihi learning trace. Its decay and impulses over an epoch are computed together when the epoch ends.
#pragma once

#include <cmath>
#include <ranvier/connection.hpp>
#include <ranvier/keys.hpp>

namespace ranvier::loihi {

constexpr Unsigned trace_range{7};

// `Side` is SourceState or State.
template <class Side>
struct Trace {
  Trace(Model* model, const std::string& name, const char* impulse_key, const char* tau_key)
      : owner{model},
        impulse{model,
                impulse_key,
                {.min = 0, .max = 127, .fallback = 0, .doc = "Added to the trace at a spike"}},
        tau{model,
            tau_key,
            {.min = 0, .fallback = 0, .doc = "Its time constant in steps; at 0 it lasts one step"}},
        kept{model, name + "_kept"},
        stored{model, name, trace_range},
        history{model, name + "_history", trace_range, Kept::hidden} {}

  // Keeps a history of the epoch only if a rule reads the trace at the time of a spike.
  void prepare(int epoch, bool is_read, bool is_read_at_spikes) {
    history.set_width(epoch);
    if (epoch == 1 || !is_read_at_spikes) history.omit();
    has_impulse = is_read || impulse.given() || tau.given();
    if (!has_impulse) impulse.fix("no rule reads this trace");
    keep_for(*tau);
    // Only a trace that decays draws a random number, and that decides the numbers of the later draws.
    if (kept.is(0) || kept.is(1 << kept_bits))
      return tau.fix("in the network, give it a value with which the trace decays");
    tau.limit(0.06, 3e7, "beyond these a trace does not decay, but vanishes or stays");
    kept.follow(tau, kept_of_tau());
  }

  // [after prepare] Gives it a constant decay.
  void keep_for(double time_constant) { kept.fill(kept_of_tau().of(*owner, time_constant)); }

  void bump(const Pass& s, Mask spiked) const {
    if (!has_impulse) return;
    const Value bumped = select(spiked, min(stored + impulse, trace_range.max), stored);
    s.set(stored, *impulse != 0 ? bumped : live_or_fixed(*owner, bumped, stored));
  }

  // Computes one step of the epoch that has just ended. The neuron's latest spike was at step `position` of
  // the epoch.
  void replay(const Pass& s, Value position) const {
    if (kept.is(0)) {
      s.set(stored, 0);
    } else if (!kept.is(1 << kept_bits)) {
      s.set(stored, s.round_randomly(stored * kept, kept_bits));
    }
    bump(s, position == s.round() + 1);
    if (history.exists()) s.set(history, s.round(), stored);
  }

  [[nodiscard]] Value at(Value position) const { return history.exists() ? history[position - 1] : stored; }

  static constexpr int kept_bits = 24;
  static Conversion kept_of_tau() {
    return Conversion().then(RANVIER_DIVIDES, -1).then(RANVIER_EXP).times(1 << kept_bits).round();
  }

  Model* owner;
  LiveParam impulse;
  LiveKey<double> tau;
  Word kept;  // the fraction of the trace that a step keeps
  Side stored;
  Side history;
  bool has_impulse = false;
};

}  // namespace ranvier::loihi

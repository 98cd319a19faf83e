// A Loihi learning trace. Its decay and impulses over an epoch are computed together when the epoch ends.
#pragma once

#include <cmath>
#include <ranvier/connection.hpp>

namespace ranvier::loihi {

constexpr Unsigned trace_range{7};

// `Side` is SourceState or State.
template <class Side>
struct Trace {
  Trace(Model* model, const std::string& name, const char* impulse_key, const char* tau_key)
      : impulse{model,
                impulse_key,
                {.min = 0, .max = 127, .fallback = 0, .doc = "Added to the trace at a spike"}},
        tau{model,
            tau_key,
            {.min = 0, .fallback = 0, .doc = "Its time constant in steps; at 0 it lasts one step"}},
        stored{model, name, trace_range},
        history{model, name + "_history", trace_range, Kept::hidden} {}

  // Keeps a history of the epoch only if a rule reads the trace at the time of a spike.
  void prepare(int epoch, bool read_at_spikes) {
    rise = *impulse;
    time_constant = *tau;
    history.set_width(epoch);
    if (epoch == 1 || !read_at_spikes) history.omit();
  }

  void bump(const Pass& s, Mask spiked) const {
    if (rise != 0) s.set(stored, select(spiked, min(stored + rise, trace_range.max), stored));
  }

  // Computes one step of the epoch that has just ended. The neuron's latest spike was at step `position` of
  // the epoch.
  void replay(const Pass& s, Value position) const {
    constexpr int bits = 24;
    const auto kept = time_constant == 0 ? 0 : std::lround(std::ldexp(std::exp(-1 / time_constant), bits));
    if (kept == 0) {
      s.set(stored, 0);
    } else if (kept != 1 << bits) {
      s.set(stored, s.round_randomly(stored * static_cast<int>(kept), bits));
    }
    bump(s, position == s.round() + 1);
    if (history.exists()) s.set(history, s.round(), stored);
  }

  [[nodiscard]] Value at(Value position) const { return history.exists() ? history[position - 1] : stored; }

  Param impulse;
  Real tau;
  Side stored;
  Side history;
  int rise = 0;
  double time_constant = 0;
};

}  // namespace ranvier::loihi

// The time of models that start and stop.
#pragma once

#include "keys.hpp"

namespace standard {

// Counts the steps since the last reset, and stays at `last_step` once it gets there.
class Clock {
 public:
  static constexpr int last_step = Bounds{}.max - 1;
  static constexpr int never = last_step + 1;

  explicit Clock(Model* model) : model_(model), steps_(model, "steps", {}, Kept::hidden) {}

  // The step that ends nearest to a time in ms. Refuses a time that the clock cannot reach.
  [[nodiscard]] int step_at(const Check& c, const Key& key, double time) const {
    const double steps = std::round(time / model_->dt());
    if (steps >= last_step)
      c.fail(key, "{} ms is past the last time that it can keep, {} ms", time, last_step * model_->dt());
    return static_cast<int>(steps);
  }

  // [in prepare] For a model whose times do not matter. Every step then counts as the first.
  void omit() { steps_.omit(); }

  // Counts this step, and gives its number.
  [[nodiscard]] Value tick(const Hook& s) const {
    if (!steps_.exists()) return 1;
    s.set(steps_, min(steps_, last_step - 1) + 1);
    return steps_;
  }

 private:
  const Model* model_;
  State steps_;
};

}  // namespace standard

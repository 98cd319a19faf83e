// How a session reports that a run would overflow.
#pragma once

#include <memory>
#include <ranvier/session.hpp>
#include <utility>

namespace ranvier {

// The session is left at the end of the step before, so it can be read, saved, changed and run on.
class OverflowError : public InputError {
 public:
  OverflowError(const std::string& message, const std::string& name, std::uint64_t at_neuron,
                std::uint64_t at_step)
      : InputError(message),
        neuron(at_neuron),
        step(at_step),
        details_(std::make_shared<Details>(Details{name, {}})) {}

  // The population or the connection.
  [[nodiscard]] const std::string& object() const { return details_->object; }
  // What the call of `step` recorded before the overflow. It is empty after `stream`, which has already
  // delivered its records.
  [[nodiscard]] Recordings& recordings() const { return details_->recordings; }

  std::uint64_t neuron;
  std::uint64_t step;

 private:
  // Shared, since copying an exception must not throw.
  struct Details {
    std::string object;
    Recordings recordings;
  };
  std::shared_ptr<Details> details_;
};

}  // namespace ranvier

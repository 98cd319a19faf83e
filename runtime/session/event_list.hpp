// Checks and sorts the list of an input with format = "events".
#pragma once

#include <ranvier/session.hpp>

#include "image/symbols.hpp"

namespace ranvier {

// Sorted by step and then by neuron. No pair comes twice, and no payload is 0.
using EventList = std::vector<InputEvent>;

// Names an event in messages, by its place in what the user gave.
using EventPlace = std::function<std::string(std::size_t index)>;

class EventChecker {
 public:
  // Refuses an input that does not take events.
  EventChecker(const Image& image, const std::string& input);

  // Each refuses what the input cannot emit. A table is [events, 2] or [events, 3].
  [[nodiscard]] EventList check(std::span<const InputEvent> events) const;
  [[nodiscard]] EventList check(const Tensor& table) const;
  [[nodiscard]] EventList check(const RealTensor& table, const EventPlace& place = {}) const;

  [[nodiscard]] const core::Group& group() const { return *group_; }

 private:
  // Doubles hold every number that is allowed, and let a message show one that is not.
  struct Given {
    double step;
    double neuron;
    double payload;
  };

  template <class T>
  EventList check_table(const BasicTensor<T>& table, const EventPlace& place) const;
  template <class At>
  EventList check_all(std::size_t count, const At& at, const EventPlace& place) const;
  [[nodiscard]] InputEvent check_one(const Given& given) const;
  [[nodiscard]] std::int32_t check_payload(double payload) const;

  std::string input_;
  const core::Group* group_;
  std::int32_t limit_ = 0;  // of a payload's size; 0 for none
};

// Refuses a list for a name that is not an input with format = "events".
[[noreturn]] void refuse_events(const Image& image, const std::string& input);

// The list as a call's input. Refuses a step that does not fit 32 bits.
Tensor as_table(const EventList& events);
// The events of steps done+1..done+steps.
std::span<const InputEvent> events_between(const EventList& events, std::uint64_t done, std::uint64_t steps);

}  // namespace ranvier

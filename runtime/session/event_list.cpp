#include "session/event_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "support/numbers.hpp"

namespace ranvier {
namespace {

// Up to here, a double tells each step from the next.
constexpr double last_event_step = 0x1p53 - 1;

// An object, since std::ranges::sort would call a function through its pointer.
constexpr auto step_and_neuron = [](const InputEvent& event) { return std::pair(event.step, event.neuron); };

std::string row_place(std::size_t index) { return fmt::format("row {}", index); }

}  // namespace

void refuse_events(const Image& image, const std::string& input) {
  find_input(image, input);  // which refuses an unknown name
  refuse("the input {} takes rows; for a list of events, give it format = \"events\"", quote(input));
}

EventChecker::EventChecker(const Image& image, const std::string& input)
    : input_(input), group_(find_input(image, input).group) {
  if (group_ == nullptr || !takes_events(image.view(), *group_)) refuse_events(image, input);
  limit_ = image.view().variables[group_->spikes()].max;
}

std::int32_t EventChecker::check_payload(double payload) const {
  const auto value = convert_number<std::int32_t>(payload, [] { return "the payload"; });
  if (group_->graded == 0 && value != 0 && value != 1)
    refuse("the payload is {}, but the input {} takes only 0 and 1 unless it has graded = true", value,
           quote(input_));
  if (limit_ > 0 && std::abs(payload) > limit_) {
    refuse("the payload is {}, but the input {} has a limit of {}, past which sums could overflow", value,
           quote(input_), limit_);
  }
  return value;
}

InputEvent EventChecker::check_one(const Given& given) const {
  if (given.step != std::trunc(given.step))
    refuse("the step is {}, which is not an integer; divide times by the length of a step, and round them",
           given.step);
  if (given.step < 1) refuse("the step is {}, but steps count from 1", given.step);
  if (given.step > last_event_step)
    refuse("the step is {}, which is past the limit of {:.0f}", given.step, last_event_step);
  const auto step = static_cast<std::uint64_t>(given.step);
  if ((step - 1) % group_->every != 0) {
    refuse("the step is {}, but the input {} has every = {}, so it emits only in steps 1, {}, {}, ...", step,
           quote(input_), group_->every, 1 + std::uint64_t{group_->every},
           1 + 2 * std::uint64_t{group_->every});
  }
  if (given.neuron != std::trunc(given.neuron))
    refuse("the neuron is {}, which is not an integer", given.neuron);
  if (given.neuron < 0 || given.neuron >= group_->size) {
    refuse(
        "the neuron is {}, but the input {} has {} neurons, numbered from 0; an event is its step and then "
        "its "
        "neuron",
        given.neuron, quote(input_), group_->size);
  }
  return {step, static_cast<std::uint32_t>(given.neuron), check_payload(given.payload)};
}

template <class At>
EventList EventChecker::check_all(std::size_t count, const At& at, const EventPlace& place) const {
  EventList events;
  events.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    try {
      if (const InputEvent event = check_one(at(i)); event.payload != 0) events.push_back(event);
    } catch (const InputError& error) {
      refuse("{}: {}", place(i), error.what());
    }
  }
  if (!std::ranges::is_sorted(events, {}, step_and_neuron)) std::ranges::sort(events, {}, step_and_neuron);

  // Sorting has lost the places, so a message looks for them again.
  const auto repeat_text = [&](const InputEvent& event) {
    std::vector<std::string> places;
    for (std::size_t i = 0; i < count && places.size() < 2; ++i) {
      const InputEvent other = check_one(at(i));
      if (other.payload != 0 && step_and_neuron(other) == step_and_neuron(event)) places.push_back(place(i));
    }
    return fmt::format("{}: the neuron {} spikes more than once in step {}", fmt::join(places, " and "),
                       event.neuron, event.step);
  };
  std::size_t kept = 0;
  for (std::size_t next = 0; next < events.size();) {
    InputEvent event = events[next];
    const std::size_t first = next;
    std::int64_t sum = 0;
    while (next < events.size() && step_and_neuron(events[next]) == step_and_neuron(event))
      sum += events[next++].payload;
    if (next - first > 1 && group_->graded == 0) {
      refuse(
          "{}, but the input {} emits one spike at most; remove the repeats, or give it graded = true to add "
          "them up",
          repeat_text(event), quote(input_));
    }
    try {
      event.payload = check_payload(static_cast<double>(sum));
    } catch (const InputError& error) {
      refuse("{}, and in all {}", repeat_text(event), error.what());
    }
    if (sum != 0) events[kept++] = event;
  }
  events.resize(kept);
  return events;
}

template <class T>
EventList EventChecker::check_table(const BasicTensor<T>& table, const EventPlace& place) const {
  require_whole(table);
  if (table.values.empty()) return {};
  const Extents& shape = table.shape;
  if (shape.size() != 2 || shape[1] < 2 || shape[1] > 3) {
    const bool is_transposed =
        shape.size() == 2 && (shape[0] == 2 || shape[0] == 3) && shape[1] != group_->size;
    refuse(
        "its shape is {}, but the input {} has format = \"events\", so it takes [events, 2] of step and "
        "neuron, or "
        "[events, 3] with a payload{}",
        list_text(shape), quote(input_), is_transposed ? "; transpose it" : "");
  }
  const auto at = [&](std::size_t index) {
    const T* row = &table.values[index * shape[1]];
    return Given{static_cast<double>(row[0]), static_cast<double>(row[1]),
                 shape[1] == 3 ? static_cast<double>(row[2]) : 1.0};
  };
  return check_all(shape[0], at, place ? place : row_place);
}

EventList EventChecker::check(const Tensor& table) const { return check_table(table, {}); }

EventList EventChecker::check(const RealTensor& table, const EventPlace& place) const {
  return check_table(table, place);
}

EventList EventChecker::check(std::span<const InputEvent> events) const {
  const auto at = [&](std::size_t index) {
    const auto& [step, neuron, payload] = events[index];
    return Given{static_cast<double>(step), static_cast<double>(neuron), static_cast<double>(payload)};
  };
  return check_all(events.size(), at, [](std::size_t index) { return fmt::format("event {}", index); });
}

Tensor as_table(const EventList& events) {
  Tensor table{{events.size(), 3}, {}};
  table.values.reserve(3 * events.size());
  for (const auto& [step, neuron, payload] : events) {
    const auto number = convert_number<std::int32_t>(static_cast<double>(step), [] { return "a step"; });
    table.values.insert(table.values.end(), {number, static_cast<std::int32_t>(neuron), payload});
  }
  return table;
}

std::span<const InputEvent> events_between(const EventList& events, std::uint64_t done, std::uint64_t steps) {
  const auto first = std::ranges::upper_bound(events, done, {}, &InputEvent::step);
  return {first, std::ranges::upper_bound(first, events.end(), done + steps, {}, &InputEvent::step)};
}

std::vector<InputEvent> events_of(const Recording& recording, std::uint64_t every) {
  const Tensor& list = recording.data;
  require_whole(list);
  if (list.shape.size() != 2 || list.shape[1] < 2 || list.shape[1] > 3)
    refuse("the recording's shape is {}, so it is no list of events", list_text(list.shape));
  std::vector<InputEvent> events;
  events.reserve(list.shape[0]);
  for (std::size_t i = 0; i < list.values.size(); i += list.shape[1]) {
    events.push_back({recording.first_step + list.values[i] * every,
                      static_cast<std::uint32_t>(list.values[i + 1]),
                      list.shape[1] == 3 ? list.values[i + 2] : 1});
  }
  return events;
}

}  // namespace ranvier

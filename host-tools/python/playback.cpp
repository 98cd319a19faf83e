#include "python/playback.hpp"

#include <numeric>

#include "core/arithmetic.hpp"
#include "image/symbols.hpp"
#include "session/input_rows.hpp"
#include "support/text.hpp"

namespace ranvier::python {

using std::uint64_t;

Playback::Playback(const Image& image, const std::vector<Inputs>& given) : members_(given.size()) {
  for (std::size_t member = 0; member < members_; ++member) {
    for (const auto& named : given[member]) {
      const std::string& name = named.first;
      const InputPort port = find_input(image, name);
      Input& input = inputs_.try_emplace(name, Input{port.every, port.size}).first->second;
      const uint64_t rows = at_place("input " + quote(name), [&]() -> uint64_t {
        if (!is_event_input(image, name)) return check_input(image, name, input.whole[member] = named.second);
        const EventList& events = input.events[member] = EventChecker(image, name).check(named.second);
        return events.empty() ? 0 : core::rows_due(port.every, events.back().step);
      });
      input.rows = std::max(input.rows, rows);
    }
  }
}

inspector::InputEnds Playback::ends(uint64_t done) const {
  inspector::InputEnds found{.can_loop = !inputs_.empty()};
  for (const auto& [name, input] : inputs_) {
    const uint64_t end = core::rows_due(input.every, done) + input.rows;
    found.last_steps[name] = (end - std::min(end, input.next_row)) * input.every;
  }
  return found;
}

std::vector<Inputs> Playback::window(uint64_t done, uint64_t steps) const {
  std::vector<Inputs> all(members_);
  for (const auto& [name, input] : inputs_) {
    const uint64_t before = core::rows_due(input.every, done);
    const uint64_t due = core::rows_due(input.every, done + steps) - before;
    for (const auto& [member, whole] : input.whole) {
      const uint64_t end =
          std::min(input.next_row + due, (whole.values.size() + whole.reals.size()) / input.size);
      if (input.next_row < end) all[member][name] = copy_rows(whole, input.next_row, end, input.size);
    }
    for (const auto& [member, events] : input.events) {
      const auto part = events_between(events, input.next_row * input.every, due * input.every);
      EventList moved(part.begin(), part.end());
      for (InputEvent& event : moved) event.step += (before - input.next_row) * input.every;
      all[member][name] = as_table(moved);
    }
  }
  return all;
}

void Playback::advance(uint64_t done, uint64_t steps) {
  for (auto& [name, input] : inputs_)
    input.next_row += core::rows_due(input.every, done + steps) - core::rows_due(input.every, done);
  played_ += steps;
}

uint64_t Playback::loop() {
  // A pass is a whole number of each input's periods, so that the inputs keep in step with each other.
  uint64_t unit = 1;
  uint64_t length = 1;
  for (const auto& [name, input] : inputs_) {
    if (unit <= UINT32_MAX) unit = std::lcm(unit, input.every);
    length = std::max(length, input.rows * input.every);
  }
  if (played_ >= length && played_ % unit == 0) {
    played_ = 0;
    for (auto& [name, input] : inputs_) input.next_row = 0;
  }
  return (std::max(length, played_) + unit - 1) / unit * unit - played_;
}

}  // namespace ranvier::python

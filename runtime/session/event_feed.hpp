// Turns an input's events into the rows that drivers take. A feed begins with its slice and may end early, so
// slices are cut where events are far apart, and a silent stretch gets no rows at all. The other rows lie in
// one small buffer, of which only the events' cells are ever written or cleared.
#pragma once

#include <ranvier/abi/driver.h>

#include "session/event_list.hpp"

namespace ranvier {

class EventFeed {
 public:
  // The buffer holds up to `most_values`, or one row if that is longer.
  EventFeed(const Image& image, const std::string& input, std::uint64_t most_values);

  void schedule(std::span<const InputEvent> events) { scheduled_ = checker_.check(events); }
  // A call's own list takes the place of the schedule until `unbind`. The call began after step `start`.
  void bind(const Tensor& table, std::uint64_t start);
  void unbind() { given_.reset(); }

  // How many of the `steps` after step `done` the next slice may have; at least 1 unless `steps` is 0.
  [[nodiscard]] std::uint64_t longest_slice(std::uint64_t done, std::uint64_t steps) const;
  // The rows of such a slice, which last until the next call.
  ranvier_feed fill(std::uint64_t done, std::uint64_t steps);
  // The events of the last `fill`, until `schedule`, `bind` or `unbind`.
  [[nodiscard]] std::span<const InputEvent> slice() const { return slice_; }
  // Adds those events to the empty list that a probe of this input has made for the slice.
  void record(const Probe& probe, Recording& recording) const;

 private:
  [[nodiscard]] const EventList& events() const { return given_ ? *given_ : scheduled_; }
  [[nodiscard]] std::uint64_t row_of(const InputEvent& event) const {
    return (event.step - 1) / checker_.group().every;
  }

  EventChecker checker_;
  std::uint32_t group_number_;
  std::uint64_t most_rows_;
  EventList scheduled_;
  std::optional<EventList> given_;
  std::span<const InputEvent> slice_;
  std::vector<std::int32_t> rows_;
  std::vector<std::uint32_t> written_;  // the cells of `rows_` that are not 0
};

// One for each input with format = "events", by its name.
using EventFeeds = std::map<std::string, EventFeed, std::less<>>;
// So many members of a batch share the memory of their rows.
EventFeeds make_event_feeds(const Image& image, std::uint64_t members = 1);

// The feed whose own events the probe lists, or null. Such a probe needs no tap, which would cost a bit or a
// word for each source in each step.
const EventFeed* find_listed_feed(const EventFeeds& feeds, const Probe& probe);

}  // namespace ranvier

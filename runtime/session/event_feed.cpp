#include "session/event_feed.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

// Sending this many zeros costs about as much as another call of a driver.
constexpr std::uint64_t most_silent_values = 1 << 16;
constexpr std::uint64_t most_values_of_a_feed = 1 << 20;
constexpr std::uint64_t most_values_of_all_feeds = 1 << 22;

}  // namespace

EventFeed::EventFeed(const Image& image, const std::string& input, std::uint64_t most_values)
    : checker_(image, input),
      group_number_(static_cast<std::uint32_t>(&checker_.group() - image.view().groups.data())),
      most_rows_(std::max<std::uint64_t>(most_values / checker_.group().size, 1)) {}

void EventFeed::bind(const Tensor& table, std::uint64_t start) {
  EventList list = checker_.check(table);
  if (!list.empty() && list.front().step <= start) {
    refuse(
        "it has an event in step {}, but this call begins with step {}; an event's step is the session's, so "
        "add "
        "the {} steps that are done, or schedule a list that spans several calls",
        list.front().step, start + 1, start);
  }
  given_ = std::move(list);
}

std::uint64_t EventFeed::longest_slice(std::uint64_t done, std::uint64_t steps) const {
  const core::Group& group = checker_.group();
  const std::uint64_t first_row = core::rows_due(group.every, done);
  std::span<const InputEvent> rest = events_between(events(), done, steps);
  // Each round takes all the events that lie near enough to the rows so far.
  for (std::uint64_t end_row = first_row; !rest.empty();) {
    const std::uint64_t reach =
        std::min(first_row + most_rows_, end_row + most_silent_values / group.size + 1);
    const auto beyond =
        std::ranges::partition_point(rest, [&](const InputEvent& event) { return row_of(event) < reach; });
    if (beyond == rest.begin()) return beyond->step - 1 - done;
    end_row = row_of(*std::prev(beyond)) + 1;
    rest = {beyond, rest.end()};
  }
  return steps;
}

ranvier_feed EventFeed::fill(std::uint64_t done, std::uint64_t steps) {
  for (const std::uint32_t cell : written_) rows_[cell] = 0;
  slice_ = events_between(events(), done, steps);
  const core::Group& group = checker_.group();
  const std::uint64_t first_row = core::rows_due(group.every, done);
  const std::uint64_t rows = slice_.empty() ? 0 : row_of(slice_.back()) + 1 - first_row;
  if (rows_.size() < rows * group.size) rows_.resize(rows * group.size);
  written_.resize(slice_.size());
  for (std::size_t i = 0; i < slice_.size(); ++i) {
    written_[i] = static_cast<std::uint32_t>((row_of(slice_[i]) - first_row) * group.size + slice_[i].neuron);
    rows_[written_[i]] = slice_[i].payload;
  }
  return {group_number_, static_cast<std::uint32_t>(rows), rows_.data()};
}

void EventFeed::record(const Probe& probe, Recording& recording) const {
  if (recording.records == 0) return;
  const core::Group& group = checker_.group();
  const RowRange rows = probe.rows.value_or(RowRange{0, group.shape[0]});
  Tensor& list = recording.data;
  for (const auto& [step, neuron, payload] : slice_) {
    if (step % probe.every != 0 || neuron / (group.size / group.shape[0]) - rows.first >= rows.count)
      continue;
    list.values.push_back(static_cast<std::int32_t>((step - recording.first_step) / probe.every));
    list.values.push_back(static_cast<std::int32_t>(neuron));
    if (group.graded != 0) list.values.push_back(payload);
    ++list.shape[0];
  }
}

EventFeeds make_event_feeds(const Image& image, std::uint64_t members) {
  const core::ImageView& view = image.view();
  const auto is_fed = [&](const core::Group& group) { return takes_events(view, group); };
  const auto count = static_cast<std::uint64_t>(std::ranges::count_if(view.groups, is_fed));
  EventFeeds feeds;
  for (const core::Group& group : view.groups) {
    if (!is_fed(group)) continue;
    const std::string name(view.name(group.name));
    feeds.try_emplace(name, image, name,
                      std::min(most_values_of_a_feed, most_values_of_all_feeds / count / (members / 16 + 1)));
  }
  return feeds;
}

const EventFeed* find_listed_feed(const EventFeeds& feeds, const Probe& probe) {
  constexpr std::string_view member = ".spikes";
  if (feeds.empty() || probe.form != Probe::Form::events || !probe.target.ends_with(member)) return nullptr;
  const auto found =
      feeds.find(std::string_view(probe.target).substr(0, probe.target.size() - member.size()));
  return found == feeds.end() ? nullptr : &found->second;
}

}  // namespace ranvier

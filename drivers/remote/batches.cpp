// Cuts a slice of steps into batches that a board has room for. A board runs only what it is sent, which is
// all the back-pressure that there needs to be.
#include <algorithm>

#include "remote/client.hpp"
#include "support/fault_text.hpp"

namespace ranvier::remote {
namespace {

using std::uint32_t;
using std::uint64_t;

uint32_t rows_used(const core::ImageView& image, const core::Slice& batch, const ranvier_feed& feed) {
  const uint32_t every = image.groups[feed.group].every;
  return static_cast<uint32_t>(std::min<uint64_t>(
      feed.rows,
      core::rows_due(every, batch.steps_done + batch.steps) - core::rows_due(every, batch.steps_done)));
}

uint64_t feed_words(const core::ImageView& image, const core::Slice& batch, const ranvier_feed& feed) {
  return uint64_t{rows_used(image, batch, feed)} * image.groups[feed.group].size;
}

}  // namespace

uint64_t Client::room_for(const core::Slice& batch) const {
  if (batch.taps.size() > UINT16_MAX) return UINT64_MAX;
  uint64_t words = 0;
  for (const ranvier_feed& feed : batch.feeds) words += feed_words(image_, batch, feed);
  for (const ranvier_tap& tap : batch.taps) {
    words += std::min(core::tap_words(image_, batch, tap), uint64_t{1} << 40);
  }
  return wire::run_room(batch.feeds.size() + batch.taps.size(), words);
}

core::Outcome Client::run_batch(const core::Slice& batch) {
  const uint64_t room =
      room_for({batch.steps_done, batch.steps, batch.feeds, {}}) + batch.taps.size() * sizeof(wire::Tap);
  if (packed_.size() < room) packed_.resize(room);
  std::byte* end = packed_.data();
  const auto put = [&](const auto& record) { end = std::ranges::copy(wire::bytes_of(record), end).out; };
  put(wire::RunRequest{batch.steps_done, batch.steps, static_cast<std::uint16_t>(batch.feeds.size()),
                       static_cast<std::uint16_t>(batch.taps.size())});
  for (const ranvier_feed& feed : batch.feeds) put(wire::Feed{feed.group, rows_used(image_, batch, feed)});
  for (const ranvier_tap& tap : batch.taps) put(wire::Tap{tap.variable, tap.as_bits, tap.every});
  for (const ranvier_feed& feed : batch.feeds) {
    end = wire::pack_words({feed.values, feed_words(image_, batch, feed)}, end);
  }

  const Answer& whole = call(wire::Op::run, {}, {packed_.data(), end});
  if (whole.status == wire::Status::overflow) {
    steps_done_ = status().steps_done;
    if (overflow_.step == 0) throw DeviceError("the board reports an overflow, and its status shows none");
    return {.overflow = overflow_};
  }
  wire::Bytes answer = whole.body;
  const auto nanoseconds = wire::take<uint64_t>(answer);
  const bool is_whole = nanoseconds && std::ranges::all_of(batch.taps, [&](const ranvier_tap& tap) {
                          return wire::unpack_words(answer, {tap.rows, core::tap_words(image_, batch, tap)});
                        });
  if (!is_whole || !answer.empty()) throw DeviceError("the board's records are malformed");
  steps_done_ += batch.steps;
  return {static_cast<double>(*nanoseconds) * 1e-9, batch.steps};
}

core::Outcome Client::run(core::Slice slice) {
  if (const core::Fault fault = core::check_slice(image_, slice)) refuse("{}", fault_text(fault, image_));
  std::vector<ranvier_feed> feeds(slice.feeds.begin(), slice.feeds.end());
  std::vector<ranvier_tap> taps(slice.taps.begin(), slice.taps.end());
  core::Outcome outcome;
  while (slice.steps != 0) {
    core::Slice batch{steps_done_, slice.steps, feeds, taps};
    while (batch.steps > 1 && room_for(batch) > std::min(status_.message_room, batch_room)) {
      batch.steps -= batch.steps / 4 + (batch.steps < 4 ? 1 : 0);
    }
    // If even one step's records are too large together, they are read one by one.
    const bool fits = room_for(batch) <= status_.message_room;
    const core::Outcome part =
        run_batch({batch.steps_done, batch.steps, feeds, fits ? batch.taps : batch.taps.first(0)});
    outcome = {outcome.seconds + part.seconds, outcome.steps + part.steps, part.overflow};
    if (outcome.overflow.step != 0) break;
    for (ranvier_tap& tap : taps) {
      const uint64_t words = core::tap_words(image_, batch, tap);
      if (!fits && words != 0) {
        const ranvier_piece region = core::variable_region(image_, tap.variable);
        std::vector<uint64_t> values(core::region_words(region));
        read({&region, 1}, values.data());
        core::fill_row(image_.variables[tap.variable], tap,
                       reinterpret_cast<const std::int32_t*>(values.data()), tap.rows);
      }
      tap.rows += words;
    }
    for (ranvier_feed& feed : feeds) {
      feed = {feed.group, feed.rows - rows_used(image_, batch, feed),
              feed.values + feed_words(image_, batch, feed)};
    }
    slice.steps -= batch.steps;
  }
  return outcome;
}

}  // namespace ranvier::remote

#include "event_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "event_fields.hpp"
#include "support/numbers.hpp"

namespace ranvier::nir {
namespace {

constexpr std::uint64_t most_kept_events = 1 << 19;
constexpr std::uint64_t most_event_rows = 1 << 28;
constexpr std::int64_t an_hour = 3'600'000'000;  // in microseconds
constexpr std::uint64_t most_pixels = 1 << 30;

// SplitMix64's finalizer. Checkpoints hold these hashes, so it must not change.
std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) + 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

}  // namespace

EventRows::EventRows(EventStream stream, Framing framing, const std::string& input, Extents shape,
                     std::string place, const std::function<void(std::uint64_t)>& on_progress)
    : stream_(std::move(stream)),
      framing_(std::move(framing)),
      input_(quote(input)),
      shape_(std::move(shape)),
      place_(std::move(place)) {
  at_place(place_, [&] { check_framing(); });
  const EventStream::Reader next = stream_.open();
  for (Events batch; next(batch); batch = {}) {
    at_place(place_, [&] { survey(batch); });
    if (events_ <= most_kept_events) {
      kept_.push_back(std::move(batch));
      continue;
    }
    kept_.clear();
    if (on_progress) on_progress(events_);
  }
  at_place(place_, [&] { check_polarities(); });
}

void EventRows::check_framing() {
  if (framing_.repeat != 0) refuse("it holds events, which cannot be repeated as one row");
  row_size_ = element_count(shape_);
  if (framing_.sensor.empty()) framing_.sensor = shape_;
  if (element_count(framing_.sensor) != row_size_ || framing_.sensor.size() > 3 || row_size_ == 0) {
    refuse(
        "a sensor of shape {} does not fit the input {} of shape {}; it is the shape after any --crop and "
        "--downsample",
        list_text(framing_.sensor), input_, list_text(shape_));
  }
  const double bin = std::round(framing_.bin_seconds * 1e9);
  if (!(bin >= 1 && bin <= 1e15)) refuse("a bin of {:g} seconds is outside 1e-9..1e6", framing_.bin_seconds);
  bin_ = static_cast<std::uint64_t>(bin);
  if (framing_.rows > most_event_rows)
    refuse("{} rows are past the limit of {}", framing_.rows, most_event_rows);
  if (framing_.starts_at_first_event) framing_.origin.reset();
  if (framing_.origin > most_microseconds || framing_.origin.value_or(0) < -most_microseconds)
    refuse("an origin of {} microseconds is past the limit of 2^52", *framing_.origin);

  Extents& crop = framing_.crop;
  const Extents given = crop;
  if (crop.size() == 2) crop = {crop[0], 0, crop[1], most_pixels};
  if (!crop.empty() &&
      (crop.size() != 4 || crop[2] == 0 || crop[3] == 0 || std::ranges::max(crop) > most_pixels))
    refuse("a crop is left, top, width and height, or left and width, and not {}", list_text(given));
  Extents& factors = framing_.downsample;
  if (factors.size() > 2 || std::ranges::count(factors, 0) != 0)
    refuse("downsampling divides by one number, or by one for x and one for y, and not by {}",
           list_text(factors));
  factors = factors.empty() ? Extents{1, 1} : Extents{factors.front(), factors.back()};
}

void EventRows::choose_sensor(bool has_y) {
  sensor_ = framing_.sensor;
  if (!has_y && sensor_.size() == 2) sensor_.insert(sensor_.begin() + 1, 1);
  sensor_.insert(sensor_.begin(), 3 - sensor_.size(), 1);
}

std::optional<std::uint64_t> EventRows::pixel_of(const Events& batch, std::size_t i) const {
  const std::int64_t given_y = batch.y.empty() ? 0 : batch.y[i];
  auto x = static_cast<std::uint64_t>(batch.x[i]);
  auto y = static_cast<std::uint64_t>(given_y);
  if (const Extents& crop = framing_.crop; !crop.empty()) {
    x -= crop[0];
    y -= crop[1];
    if (x >= crop[2] || y >= crop[3]) return std::nullopt;
  }
  if (framing_.downsample[0] != 1) x /= framing_.downsample[0];
  if (framing_.downsample[1] != 1) y /= framing_.downsample[1];
  if (batch.x[i] >= 0 && given_y >= 0 && x < sensor_[2] && y < sensor_[1]) return y * sensor_[2] + x;
  if (y != 0 && framing_.sensor.size() == 1) {
    refuse("its events have a y, but the input {} is flat; give the sensor's polarities, height and width",
           input_);
  }
  const bool is_moved = std::cmp_not_equal(x, batch.x[i]) || std::cmp_not_equal(y, given_y);
  refuse(
      "event {} has x = {} and y = {}{}, outside a sensor of shape {}; --crop and --downsample fit events to "
      "it",
      events_ + i, batch.x[i], given_y,
      is_moved && batch.x[i] >= 0 && given_y >= 0 ? fmt::format(", which become {} and {}", x, y) : "",
      list_text(sensor_));
}

void EventRows::survey(const Events& batch) {
  const std::size_t count = batch.t.size();
  const auto fits = [&](const std::vector<std::int64_t>& column) {
    return column.empty() || column.size() == count;
  };
  if (batch.x.size() != count || !fits(batch.y) || !fits(batch.p))
    refuse("its x, y, t and p differ in length");
  if (events_ == 0) choose_sensor(!batch.y.empty());
  const bool has_origin = framing_.origin || framing_.starts_at_first_event;
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t time = batch.t[i];
    if (time < 0 && !has_origin)
      refuse("event {} has the time {}, which is before 0; --origin says where rows begin", events_ + i,
             time);
    if (time > most_microseconds || time < -most_microseconds)
      refuse("event {} has the time {}, which is past the limit of 2^52 microseconds", events_ + i, time);
    times_.add(time);
    sum_of_times_ += static_cast<double>(time);
    disorder_ = std::max(disorder_, times_.most - time);
    const std::int64_t polarity = batch.p.empty() ? 0 : batch.p[i];
    polarities_.add(polarity);
    has_polarity_0_ = has_polarity_0_ || polarity == 0;
    const std::optional<std::uint64_t> pixel = pixel_of(batch, i);
    if (!pixel) continue;
    ++in_view_;
    sum_of_hashes_ += mix_hash(mix_hash(time, 0), *pixel << 8 ^ std::max<std::int64_t>(polarity, 0));
    if (time < framing_.origin) {
      ++early_;
    } else {
      used_times_.add(time);
    }
  }
  events_ += count;
}

void EventRows::check_polarities() const {
  const auto [least, most] = polarities_;
  // A sensor with one polarity may call it 0 or 1.
  if (events_ == 0 || framing_.merges_polarities || (sensor_[0] == 1 && least == most)) return;
  if (least < -1 || (least == -1 && (has_polarity_0_ || most > 1)))
    refuse("its polarities run from {} to {}, and are neither 0 and 1 nor -1 and 1", least, most);
  if (std::cmp_greater_equal(most, sensor_[0])) {
    refuse("its events have p = {}, outside a sensor of shape {}{}", most, list_text(sensor_),
           sensor_[0] == 1 ? "; --merge-polarities counts them as one" : "");
  }
}

void EventRows::settle_origins(const std::vector<EventRows*>& recordings) {
  for (EventRows* own : recordings) {
    std::int64_t first = own->times_.least;
    for (const EventRows* other : recordings) {
      if (other->times_.least >= own->times_.least - an_hour) first = std::min(first, other->times_.least);
    }
    at_place(own->place_, [&] { own->settle_origin(first); });
  }
}

void EventRows::settle_origin(std::int64_t first_event) {
  rows_ = framing_.rows;
  if (events_ == 0 && rows_ == 0) refuse("it is empty; give the number of rows to run it for");
  is_read_ = events_ == 0;
  if (is_read_) return;
  const auto near_zero = static_cast<std::int64_t>(std::max<std::uint64_t>(1'000'000, 10 * bin_ / 1000));
  origin_ =
      framing_.origin.value_or(framing_.starts_at_first_event || first_event >= near_zero ? first_event : 0);
  latest_ = origin_;
  if (in_view_ == 0) refuse("all its {} events lie outside the crop", events_);
  if (early_ == in_view_) {
    refuse("all its events come before the origin of {} microseconds; their times are {}..{}", origin_,
           times_.least, times_.most);
  }
  if (rows_ == 0) rows_ = row_of(times_.most) + 1;
  if (rows_ > most_event_rows) {
    refuse(
        "its times of {}..{} microseconds make {} rows from the origin of {}, past the limit of {}; see "
        "--origin, "
        "--rows and --time-unit",
        times_.least, times_.most, rows_, origin_, most_event_rows);
  }
  if (framing_.rows == 0 && !framing_.origin) refuse_stray_time();
  if (row_of(used_times_.least) >= rows_) {
    refuse(
        "all its events come after the {} rows from the origin of {} microseconds, the first at {}; --origin "
        "first counts from the first event",
        rows_, origin_, used_times_.least);
  }
}

// One damaged time would otherwise add hours of empty rows.
void EventRows::refuse_stray_time() const {
  const auto span = static_cast<double>(times_.most - times_.least);
  const double mean = sum_of_times_ / static_cast<double>(events_) - static_cast<double>(times_.least);
  if (span < an_hour || std::min(mean, span - mean) > span / 50) return;
  refuse(
      "its time {} lies {:.1f} hours from nearly all its events, as if it were damaged; --origin and --rows "
      "say "
      "which part to take",
      mean < span / 2 ? times_.most : times_.least, span / an_hour);
}

std::uint64_t EventRows::row_of(std::int64_t time) const {
  return (static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(origin_)) * 1000 / bin_;
}

std::uint64_t EventRows::hash() const {
  const std::uint64_t flags = (framing_.is_binary ? 1 : 0) + (framing_.merges_polarities ? 2 : 0);
  std::uint64_t hash = sum_of_hashes_;
  for (const std::uint64_t value : {static_cast<std::uint64_t>(origin_), bin_, rows_, flags})
    hash = mix_hash(hash, value);
  return hash;
}

bool EventRows::read(Events& batch) {
  if (events_ > most_kept_events) {
    if (!reader_) reader_ = stream_.open();
    return reader_(batch);
  }
  if (kept_.empty()) return false;
  batch = std::move(kept_.front());
  kept_.pop_front();
  return true;
}

int EventRows::count(std::uint64_t first, std::uint64_t rows, Tensor& counts) {
  first = std::min(first, rows_);
  const std::uint64_t end = first + std::min(rows, rows_ - first);
  counts.shape = {end - first, row_size_};
  counts.values.assign(element_count(counts.shape), 0);
  const int ceiling = framing_.is_binary ? 1 : INT32_MAX;
  int largest = 0;
  const auto add = [&](std::uint64_t place) {
    ++counted_;
    if (place < first * row_size_) return;
    int& cell = counts.values[place - first * row_size_];
    cell += cell < ceiling ? 1 : 0;
    largest = std::max(largest, cell);
  };
  for (; !waiting_.empty() && waiting_.top() < end * row_size_; waiting_.pop()) add(waiting_.top());

  // An unread event is at most the measured disorder earlier than the latest event that was read.
  while (!is_read_ && (latest_ - disorder_ <= origin_ || row_of(latest_ - disorder_) < end)) {
    Events batch;
    is_read_ = !read(batch);
    const bool is_one_plane = batch.p.empty() || framing_.merges_polarities || sensor_[0] == 1;
    for (std::size_t i = 0; i < batch.t.size(); ++i) {
      latest_ = std::max(latest_, batch.t[i]);
      const std::uint64_t row = row_of(batch.t[i]);
      if (batch.t[i] < origin_ || row >= rows_) continue;
      const std::optional<std::uint64_t> pixel = at_place(place_, [&] { return pixel_of(batch, i); });
      if (!pixel) continue;
      const std::uint64_t plane = is_one_plane ? 0 : std::max<std::int64_t>(batch.p[i], 0);
      if (plane >= sensor_[0]) refuse("{}: it changed while it was read", place_);
      const std::uint64_t place = row * row_size_ + plane * sensor_[1] * sensor_[2] + *pixel;
      row < end ? add(place) : waiting_.push(place);
    }
  }
  return largest;
}

}  // namespace ranvier::nir

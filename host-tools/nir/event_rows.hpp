// Counts a recording's events into the rows of an input, a window of rows at a time.
#pragma once

#include <deque>
#include <queue>
#include <ranvier/events.hpp>
#include <span>

namespace ranvier::nir {

// The values of all inputs' rows that are held at one time.
constexpr std::uint64_t window_values = 1 << 22;

// Reads a recording twice: first to check it and find its extent, and then to count. A short recording is
// kept from the first pass. Memory grows only with the events that are out of order.
class EventRows {
 public:
  // `place` begins its errors. `on_progress` is told how many events have been checked, and may throw.
  EventRows(EventStream stream, Framing framing, const std::string& input, Extents shape, std::string place,
            const std::function<void(std::uint64_t events)>& on_progress = {});

  // Recordings that begin within an hour have one clock, and so count from the first event of any of them.
  // Must be called before the members below. Refuses a recording of which no event would be left.
  static void settle_origins(const std::vector<EventRows*>& recordings);

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  [[nodiscard]] std::uint64_t row_size() const { return row_size_; }
  // A hash that is equal for equal events and framing, whatever their file and order.
  [[nodiscard]] std::uint64_t hash() const;
  // Fills `counts` with at most `rows` rows from `first` on, which never goes back. Returns the largest
  // count.
  int count(std::uint64_t first, std::uint64_t rows, Tensor& counts);

  [[nodiscard]] std::uint64_t early_events() const { return early_; }
  // Valid once all rows are counted.
  [[nodiscard]] std::uint64_t late_events() const { return in_view_ - early_ - counted_; }

 private:
  struct Range {
    void add(std::int64_t value) {
      least = std::min(least, value);
      most = std::max(most, value);
    }

    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
  };

  void check_framing();
  void choose_sensor(bool has_y);
  void survey(const Events& batch);
  void check_polarities() const;
  void settle_origin(std::int64_t first_event);
  void refuse_stray_time() const;
  // Within a polarity's plane, or nothing outside the crop.
  [[nodiscard]] std::optional<std::uint64_t> pixel_of(const Events& batch, std::size_t i) const;
  [[nodiscard]] std::uint64_t row_of(std::int64_t time) const;
  bool read(Events& batch);

  EventStream stream_;
  Framing framing_;
  std::string input_;
  Extents shape_;
  std::string place_;
  std::uint64_t row_size_ = 0;
  std::uint64_t bin_ = 0;  // in nanoseconds, so that no rounding error moves an event on a bin's edge
  Extents sensor_;         // [polarities, height, width]

  std::uint64_t events_ = 0;
  std::uint64_t in_view_ = 0;  // inside the crop
  std::uint64_t early_ = 0;    // inside the crop, but before the origin
  Range times_;
  double sum_of_times_ = 0;
  Range used_times_;  // of the events in view that are not early
  Range polarities_;
  bool has_polarity_0_ = false;
  std::int64_t disorder_ = 0;  // the most by which an event's time is behind that of one before it
  std::uint64_t sum_of_hashes_ = 0;
  std::int64_t origin_ = 0;
  std::uint64_t rows_ = 0;

  std::deque<Events> kept_;
  EventStream::Reader reader_;
  bool is_read_ = false;
  std::int64_t latest_ = 0;
  std::uint64_t counted_ = 0;
  // Places in the rows, of events that were read before their window.
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> waiting_;
};

}  // namespace ranvier::nir

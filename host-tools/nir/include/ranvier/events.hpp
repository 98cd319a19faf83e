// Recordings of event cameras and other spiking sensors. docs/guides/recordings.md is their guide.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <ranvier/tensor.hpp>
#include <string>
#include <vector>

namespace ranvier::nir {

// As Tonic has them, with t in microseconds. y and p are empty if the sensor has none.
struct Events {
  std::vector<std::int64_t> x, y, t, p;
};

// A recording that need not fit in memory.
struct EventStream {
  // Fills an empty batch with the next events, or returns false at the end.
  using Reader = std::function<bool(Events& batch)>;

  // Starts at the first event. Each reader must give the same events.
  std::function<Reader()> open;
};

// How a sample becomes the rows of an input.
struct Framing {
  double bin_seconds = 1e-3;  // of events, for each row
  std::uint64_t rows = 0;     // to which each sample is cut or padded; 0 leaves it its own length
  std::uint64_t repeat = 0;   // if not 0, a sample is one row, which is given so many times
  Extents sensor = {};        // [polarities, height, width] of events; by default the input's shape
  // The time at which row 0 begins, in microseconds. By default it is 0 if the first event is near 0, and
  // otherwise that event's time.
  std::optional<std::int64_t> origin = {};
  bool starts_at_first_event = false;  // whatever its time
  Extents crop = {};                   // [left, top, width, height], or [left, width]
  Extents downsample = {};             // divides x and y after the crop: [both], or [x, y]
  bool merges_polarities = false;
  bool is_binary = false;      // several events of one cell and row count as one
  std::string time_unit = {};  // of an array's or a table's t: s, ms, us or ns; by default us
};

// Both take any file that holds one recording, or "FILE[N]" for one of several.
Events read_events(const std::filesystem::path& file, const std::string& time_unit = "");
EventStream stream_events(const std::filesystem::path& file, const std::string& time_unit = "");

}  // namespace ranvier::nir

// Reads a probe's file once, whatever its length and form, into as many cells as a picture has.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <ranvier/image.hpp>

namespace ranvier::plot {

constexpr const char* probe_index_name = "probes.json";
inline constexpr std::array kind_names{"spikes", "variable", "field"};

// One entry of a run's index.
struct Recorded {
  enum class Kind : std::uint8_t { spikes, variable, field };

  [[nodiscard]] std::uint64_t next_step() const { return first_step + records * every; }
  [[nodiscard]] std::uint64_t records_until(std::uint64_t step) const {
    return step < first_step ? 0 : std::min(records, (step - first_step) / every + 1);
  }

  std::filesystem::path file;
  std::string name;
  std::string target;
  Kind kind = Kind::variable;
  Probe::Form form = Probe::Form::array;
  Extents shape;  // of a record's rows
  std::uint64_t first_row = 0;
  std::uint64_t first_step = 0;
  std::uint64_t every = 1;
  std::uint64_t records = 0;
};

struct RunIndex {
  // The id of each checkpoint that was saved with the records, by its step.
  using Checkpoints = std::map<std::uint64_t, std::optional<std::uint64_t>>;

  std::vector<Recorded> probes;
  std::optional<Checkpoints> checkpoints;  // the first release wrote none
};

RunIndex parse_index(const std::filesystem::path& file, const std::string& text);

// The named probes of a run's folder, or with no names all of them.
std::vector<Recorded> read_index(const std::filesystem::path& folder, const std::vector<std::string>& names);

// Cuts `count` things, labelled first, first + stride, ..., into at most `most` even bins.
struct Axis {
  Axis(std::string axis_name, std::uint64_t things, std::uint64_t most, std::uint64_t first_label = 0,
       std::uint64_t label_stride = 1)
      : name(std::move(axis_name)),
        count(things),
        bins(std::min(things, most)),
        first(first_label),
        stride(label_stride) {}

  [[nodiscard]] std::uint64_t bin(std::uint64_t thing) const { return thing * bins / count; }
  [[nodiscard]] std::uint64_t start(std::uint64_t bin_index) const {
    return (bin_index * count + bins - 1) / bins;
  }

  std::string name;
  std::uint64_t count;
  std::uint64_t bins;
  std::uint64_t first;
  std::uint64_t stride;
};

struct Cells {
  double& at(std::uint64_t row, std::uint64_t column) { return means[row * across.bins + column]; }

  Axis down;
  Axis across;
  std::vector<double> means = std::vector<double>(down.bins * across.bins);
};

// A probe over time, with elements down and steps across. A spike counts as 1, whatever its payload.
Cells read_course(const Recorded& probe, std::uint64_t rows, std::uint64_t columns);
// A field's first record and its last.
std::array<Cells, 2> read_ends(const Recorded& probe, std::uint64_t side);

}  // namespace ranvier::plot

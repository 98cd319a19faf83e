// Reduces a frame to what a screen can show: heat maps, histograms and rasters.
#pragma once

#include <algorithm>

#include "inspector/sampler.hpp"

namespace ranvier::inspector {

// A field, or its change since the mark, over a part of its matrix.
struct Grid {
  // Of a single pair, the sum of its synapses, or the first of them where values such as delays do not add
  // up. Of several pairs, the mean, which for integers is rounded away from 0 so that a lone change shows.
  [[nodiscard]] double cell(std::size_t index) const;

  core::Range targets;
  core::Range sources;
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  bool is_real = false;
  std::vector<double> sums = {};
  std::vector<std::uint32_t> counts = {};
  std::vector<double> values = {};  // of every synapse that was read
  std::uint64_t removed =
      0;  // how many of those stand for a synapse that rewiring has removed since the mark
};
Grid gather_grid(const Frame& frame, const Frame::Part& part, core::Range sources, std::uint32_t columns);

struct Histogram {
  double min = 0;
  double max = 0;
  double mean = 0;
  double width = 1;  // of a bin; the first begins at `min`
  std::vector<std::uint64_t> counts;
};
Histogram make_histogram(std::span<const double> values, bool is_real);

// The least and the greatest of each of a few hundred runs of values.
template <class T>
std::vector<std::pair<T, T>> make_spans(const std::vector<T>& values) {
  std::vector<std::pair<T, T>> spans(std::min<std::size_t>(values.size(), most_cells));
  const auto start = [&](std::size_t run) { return values.data() + values.size() * run / spans.size(); };
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const auto [min, max] = std::minmax_element(start(i), start(i + 1));
    spans[i] = {*min, *max};
  }
  return spans;
}

struct Raster {
  std::vector<std::uint64_t> steps;  // of each column
  std::uint32_t rows = 0;
  std::vector<std::uint32_t> dots;  // column * rows + row
};
Raster make_raster(const Frame& frame, std::uint32_t group);

// Totals over the steps of the raster.
struct Rates {
  struct Group {
    std::uint64_t spikes = 0;
    std::uint64_t silent = 0;  // neurons that did not spike
  };
  struct Connection {
    std::uint64_t events = 0;  // synapses that a spike was sent to
    std::uint64_t synapses = 0;
  };

  std::uint64_t steps = 0;
  std::vector<Group> groups;
  std::vector<Connection> connections;
};
Rates measure_rates(const Frame& frame);

// For each core, the fraction of its neurons that spike in a step.
std::vector<double> measure_activity(const Frame& frame);

}  // namespace ranvier::inspector

// Reduces a frame to what a screen can show: heat maps, histograms and rasters.
#pragma once

#include <algorithm>

#include "inspector/sampler.hpp"

namespace ranvier::inspector {

// A field, or its change since the mark, over a part of its matrix.
struct Grid {
  // Of a single pair, the sum of its synapses, or the first of them where values such as delays do not add
  // up. Of several pairs, the mean, rounded away from 0 so that a lone change shows.
  [[nodiscard]] std::int64_t cell(std::size_t index) const;

  core::Range targets;
  core::Range sources;
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  std::vector<std::int64_t> sums = {};
  std::vector<std::uint32_t> counts = {};
  std::vector<std::int64_t> values = {};  // of every synapse that was read
};
Grid gather_grid(const Frame& frame, const Frame::Part& part, core::Range sources, std::uint32_t columns);

struct Histogram {
  std::int64_t min = 0;
  std::int64_t max = 0;
  double mean = 0;
  std::int64_t width = 1;  // of a bin; the first begins at `min`
  std::vector<std::uint64_t> counts;
};
Histogram make_histogram(std::span<const std::int64_t> values);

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

// For each core, the fraction of its neurons that spike in a step.
std::vector<double> measure_activity(const Frame& frame);

}  // namespace ranvier::inspector

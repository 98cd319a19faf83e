#include "inspector/summaries.hpp"

#include <bit>
#include <cmath>

#include "image/slots.hpp"
#include "session/fields.hpp"
#include "session/repeats.hpp"

namespace ranvier::inspector {
namespace {

using std::uint32_t;
using std::uint64_t;

// Maps an index to one of `bins` equal parts of a range.
class Binning {
 public:
  Binning(core::Range range, uint32_t bins) : first_(range.first), scale_(1.0 * bins / range.count) {}
  uint32_t operator()(uint32_t index) const { return static_cast<uint32_t>((index - first_ + 0.5) * scale_); }

 private:
  uint32_t first_;
  double scale_;
};

// Calls visit(record, neuron).
template <class Visit>
void for_each_spike(const Tensor& events, Visit visit) {
  for (std::size_t i = 0; i < events.values.size(); i += events.shape[1]) {
    visit(static_cast<uint32_t>(events.values[i]), static_cast<uint32_t>(events.values[i + 1]));
  }
}

}  // namespace

double Grid::cell(std::size_t index) const {
  if (rows == targets.count && columns == sources.count) return sums[index];
  const double mean = sums[index] / counts[index];
  return is_real ? mean : mean < 0 ? std::floor(mean) : std::ceil(mean);
}

Grid gather_grid(const Frame& frame, const Frame::Part& part, core::Range sources, uint32_t columns) {
  const core::ImageView& image = frame.image.view();
  const Symbol& field = *frame.view.field;
  Grid grid{part.excerpt.targets(), sources, std::min(part.excerpt.targets().count, most_cells), columns,
            field.is_real()};
  grid.sums.resize(std::size_t{grid.rows} * columns);
  grid.counts.resize(grid.sums.size());
  uint64_t read = 0;
  for (const ranvier_piece& piece : part.excerpt.regions()) read += piece.count;
  grid.values.reserve(core::Packing(field.connection->synapse_bits).synapses_in(read));
  const uint64_t* words = frame.gather.words.data() + part.at;
  const uint64_t* marked = frame.mark ? frame.mark->gather.words.data() : part.excerpt.loaded_words();
  const Binning row_of(grid.targets, grid.rows);
  const Binning column_of(sources, columns);
  FieldReader value_at(image, field);
  const bool shows_first =
      grid.rows == grid.targets.count && columns == sources.count && !is_additive(image, field);
  const auto number_at = [&](const uint64_t* all, core::Slot slot) {
    const int word = value_at(all, slot);
    return grid.is_real ? double{core::as_float(word)} : word;
  };
  const auto add = [&](const Synapse& synapse, double value) {
    const std::size_t cell = std::size_t{row_of(synapse.target)} * columns + column_of(synapse.source);
    if (!shows_first || grid.counts[cell] == 0) grid.sums[cell] += value;
    ++grid.counts[cell];
    grid.values.push_back(value);
  };
  // A slot that has changed its source has lost one synapse and gained another, each counting as 0 while
  // absent.
  const core::Connection& connection = *field.connection;
  const auto is_as_marked = [&](const Synapse& synapse) {
    return !connection.has_slots() || source_in_slot(image, connection, words, synapse.copied) ==
                                          source_in_slot(image, connection, marked, synapse.slot);
  };
  part.excerpt.for_each(words, [&](const Synapse& synapse) {
    const bool subtracts = frame.view.shows_change && is_as_marked(synapse);
    add(synapse, number_at(words, synapse.copied) - (subtracts ? number_at(marked, synapse.slot) : 0));
  });
  if (!frame.view.shows_change || !connection.has_slots()) return grid;
  part.excerpt.for_each(part.excerpt.copy_from(marked).data(), [&](const Synapse& synapse) {
    if (is_as_marked(synapse)) return;
    add(synapse, -number_at(marked, synapse.slot));
    ++grid.removed;
  });
  return grid;
}

Histogram make_histogram(std::span<const double> values, bool is_real) {
  constexpr uint64_t most_bins = 64;
  if (values.empty()) return {};
  const auto [min, max] = std::ranges::minmax(values);
  Histogram histogram{min, max, 0, 1, {}};
  if (!is_real) {
    histogram.width =
        std::ldexp(1, static_cast<int>(std::bit_width(static_cast<uint64_t>(max - min) / (most_bins + 1))));
  } else if (max > min) {
    histogram.width = (max - min) / most_bins;
  }
  const auto bin_of = [&, least = min](double value) {
    return std::min(static_cast<uint64_t>((value - least) / histogram.width),
                    is_real ? most_bins - 1 : most_bins);
  };
  histogram.counts.resize(bin_of(max) + 1);
  for (const double value : values) {
    ++histogram.counts[bin_of(value)];
    histogram.mean += value;
  }
  histogram.mean /= static_cast<double>(values.size());
  return histogram;
}

Raster make_raster(const Frame& frame, uint32_t group) {
  const uint32_t neurons = frame.image.view().groups[group].size;
  Raster raster{{}, std::min(neurons, 4 * most_cells), {}};
  const Binning row_of({0, neurons}, raster.rows);
  for (const auto& burst : frame.bursts) {
    const auto first_column = static_cast<uint32_t>(raster.steps.size());
    for (uint64_t i = 0; i < burst->steps; ++i) raster.steps.push_back(burst->first_step + i);
    for_each_spike(burst->events[group], [&](uint32_t record, uint32_t neuron) {
      const uint32_t dot = (first_column + record) * raster.rows + row_of(neuron);
      if (raster.dots.empty() || raster.dots.back() != dot) raster.dots.push_back(dot);
    });
  }
  return raster;
}

Rates measure_rates(const Frame& frame) {
  const core::ImageView& image = frame.image.view();
  Rates rates;
  std::vector<std::vector<uint32_t>> senders(image.groups.size());  // the neuron of each spike
  for (const auto& burst : frame.bursts) {
    if (burst->first_step == 0) continue;  // the state before the first step
    rates.steps += burst->steps;
    for (std::size_t group = 0; group < burst->events.size(); ++group)
      for_each_spike(burst->events[group],
                     [&](uint32_t, uint32_t neuron) { senders[group].push_back(neuron); });
  }
  for (std::size_t group = 0; group < senders.size(); ++group) {
    std::vector<bool> has_spiked(image.groups[group].size);
    uint64_t silent = has_spiked.size();
    for (const uint32_t neuron : senders[group]) {
      silent -= has_spiked[neuron] ? 0 : 1;
      has_spiked[neuron] = true;
    }
    rates.groups.push_back({senders[group].size(), silent});
  }
  const auto count = [&](const FanOut& fan_out, uint32_t source) {
    Rates::Connection& counted = rates.connections.emplace_back(Rates::Connection{0, fan_out.synapses()});
    if (source == core::none) return;
    for (const uint32_t neuron : senders[source]) counted.events += fan_out.of(neuron);
  };
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    if (const auto slots = frame.rewired.find(i); slots != frame.rewired.end()) {
      count(FanOut(slots->second.excerpt, frame.gather.words.data() + slots->second.at),
            image.connections[i].source);
    } else {
      count((*frame.fan_outs)[i], image.connections[i].source);
    }
  }
  return rates;
}

std::vector<double> measure_activity(const Frame& frame) {
  const core::ImageView& image = frame.image.view();
  std::vector<double> fractions(image.cores.size());
  double steps = 0;
  for (const auto& burst : frame.bursts) {
    steps += static_cast<double>(burst->steps);
    for (std::size_t group = 0; group < burst->events.size(); ++group) {
      if (image.groups[group].is_input()) continue;
      const auto cores = core::slice(image.cores, image.groups[group].cores);
      for_each_spike(burst->events[group], [&](uint32_t, uint32_t neuron) {
        const auto core = std::ranges::upper_bound(cores, neuron, {},
                                                   [](const core::Core& each) { return each.neurons.end(); });
        ++fractions[&*core - image.cores.data()];
      });
    }
  }
  for (std::size_t i = 0; i < fractions.size(); ++i) fractions[i] /= steps * image.cores[i].neurons.count;
  return fractions;
}

}  // namespace ranvier::inspector

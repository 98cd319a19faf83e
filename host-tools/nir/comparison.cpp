#include "comparison.hpp"

#include <cmath>

#include "declarations.hpp"
#include "feeder.hpp"
#include "float_model.hpp"

namespace ranvier::nir {
namespace {

constexpr int most_fraction_bits = 100;
constexpr double v_tolerance = 0.01;  // of a sample's peak

std::vector<Activity> run_floats(const Circuit& circuit, Feeder& feeder, std::size_t sample,
                                 const Progress& progress, const char* activity) {
  if (!goes_on(progress, activity, sample, feeder.size())) throw Error("the import was stopped");
  std::map<std::string, RealTensor> inputs = feeder.real_rows(sample);
  const std::uint64_t rows = inputs.begin()->second.shape[0];
  return at_place("sample " + quote(feeder.name(sample)),
                  [&] { return simulate(circuit, std::move(inputs), rows); });
}

// A layer's rows in the integer model, without its latency and in the graph's units.
Values integer_rows(const Circuit& circuit, const Layer& layer, const LayerScale& scale,
                    const Feeder::Played& played, const Tensor& records) {
  const std::uint64_t size = size_of(layer.shape);
  const double unit = layer.records_v() ? 1 / scale.state : 1;
  Values rows(played.rows * size);
  for (std::uint64_t row = 0; row < played.rows; ++row) {
    const std::int32_t* values = &records.values[(layer.depth + row * circuit.steps_per_row) * size];
    for (std::uint64_t n = 0; n < size; ++n) rows[row * size + n] = values[n] * unit;
  }
  return rows;
}

// Returns the first row that differs, or the largest number.
std::uint64_t add_differences(Report::Difference& difference, const Activity& floats, const Values& integers,
                              std::uint64_t size) {
  const Values& rows = floats.recorded();
  std::uint64_t first_row = UINT64_MAX;
  const double tolerance = difference.is_spiking ? 0 : v_tolerance * largest_of(rows);
  difference.peak = std::max(difference.peak, floats.peak);
  for (std::size_t i = 0; i < integers.size(); ++i) {
    if (rows[i] == 0 && integers[i] == 0) continue;
    const double error = std::abs(rows[i] - integers[i]);
    difference.largest_error = std::max(difference.largest_error, error);
    difference.float_spikes += difference.is_spiking ? rows[i] : 0;
    difference.integer_spikes += difference.is_spiking ? integers[i] : 0;
    if (error <= tolerance) continue;
    ++difference.cells;
    first_row = std::min(first_row, i / size);
  }
  return first_row;
}

// The neuron with the highest sum, unless that is shared or all are silent.
std::optional<std::ptrdiff_t> answer_of(std::span<const double> rows, std::uint64_t size) {
  Values sums(size);
  for (std::size_t i = 0; i < rows.size(); ++i) sums[i % size] += rows[i];
  const auto best = std::ranges::max_element(sums);
  if (std::ranges::count(sums, *best) > 1 || largest_of(sums) == 0) return std::nullopt;
  return best - sums.begin();
}

// The comparison of one sample, over all its outputs.
struct Agreement {
  void add(std::optional<std::ptrdiff_t> found, std::optional<std::ptrdiff_t> wanted) {
    has_answer = has_answer && wanted;
    has_tie = has_tie || !found || !wanted;
    is_same = is_same && found && found == wanted;
  }

  bool has_answer = true;
  bool has_tie = false;
  bool is_same = true;
};

// Refuses an import whose output stays silent, which is the usual sign of a wrong dt, tool or input scale.
void refuse_silent_outputs(const Circuit& circuit, const std::vector<bool>& is_silent, Report& report) {
  // For each layer, the silent layer that cuts it off from the inputs.
  std::vector<const Layer*> causes(circuit.layers.size());
  for (const std::size_t index : circuit.order) {
    const Layer& layer = circuit.layers[index];
    bool is_reached = false;
    for (const std::size_t link : layer.incoming) {
      if (circuit.links[link].is_recurrent) continue;
      const Layer* cause = causes[circuit.links[link].from];
      is_reached = is_reached || cause == nullptr;
      if (causes[index] == nullptr) causes[index] = cause;
    }
    if (is_reached || (!is_silent[index] && !layer.records_v())) causes[index] = nullptr;
    if (is_silent[index] && causes[index] == nullptr) causes[index] = &layer;
  }
  for (const Output& output : circuit.outputs) {
    if (!output.is_output_node || causes[output.layer] == nullptr) continue;
    refuse(
        "the output {} {} on the samples, and the first silent layer is {}. Check --from, --dt and the "
        "samples' scale and length",
        quote(output.node), is_silent[output.layer] ? "never fires" : "gets no spike",
        causes[output.layer]->place());
  }
  for (const std::size_t index : circuit.order) {
    if (is_silent[index])
      report.warnings.push_back(circuit.layers[index].place() + ": it never fires on the samples");
  }
}

void conclude(Report::Comparison& comparison, const Session& session, Report& report) {
  const std::map<std::string, std::int64_t> counters = session.counters();
  for (Report::Difference& layer : comparison.layers) {
    layer.saturated = counters.at(layer.layer + ".saturated");
    if (layer.saturated != 0) {
      report.warnings.push_back(fmt::format(
          "layer {} saturates {} times, where the float model reaches {:.4g}, so a run would stop there{}",
          quote(layer.layer), layer.saturated, layer.peak,
          report.is_calibrated ? "" : "; calibrating on samples widens its range"));
    }
  }
  if (const std::size_t other = comparison.expected_answers - comparison.same_expected_answers; other != 0) {
    report.warnings.push_back(
        fmt::format("the integer model does not give the expected answer for {} of {} samples", other,
                    comparison.samples));
  }
  if (comparison.same_answers + comparison.ties != comparison.samples) {
    report.warnings.push_back(
        fmt::format("the integer model answers {} of {} samples otherwise than the float model",
                    comparison.samples - comparison.same_answers - comparison.ties, comparison.samples));
  }
}

}  // namespace

bool has_fractions(const Ports& ports, const DataSets& data, const ImportOptions& options) {
  Feeder feeder(ports, data);
  for (std::size_t sample = 0; sample < feeder.size(); ++sample) {
    for (const auto& [name, rows] : feeder.real_rows(sample)) {
      if (option_for(options.input_scales, ports.input(name).node) == nullptr &&
          std::ranges::any_of(rows.values, [](double value) { return value != std::round(value); }))
        return true;
    }
  }
  return false;
}

std::vector<Observed> observe(const Circuit& circuit, const Ports& ports, const DataSets& data,
                              const Progress& progress) {
  Feeder feeder(ports, data);
  std::vector<Observed> observed(circuit.layers.size());
  for (std::size_t sample = 0; sample < feeder.size(); ++sample) {
    const std::vector<Activity> activities = run_floats(circuit, feeder, sample, progress, "calibrating");
    for (std::size_t i = 0; i < observed.size(); ++i) {
      observed[i].peak = std::max(observed[i].peak, activities[i].peak);
      if (!circuit.layers[i].is_input()) continue;
      int& bits = observed[i].fraction_bits;
      for (const double value : activities[i].rows) {
        while (value != 0 && bits < most_fraction_bits && std::fmod(std::ldexp(value, bits), 1) != 0) ++bits;
      }
    }
  }
  return observed;
}

void compare(const Circuit& circuit, const Scales& scales, Session& session, const DataSets& data,
             const ExpectedRows& expected, const Progress& progress, Report& report) {
  Feeder feeder(report.ports, data);
  Report::Comparison comparison{.samples = feeder.size()};
  for (const Probe& probe : session.image().probes()) session.detach(probe.name);
  std::vector<std::size_t> watched;
  std::uint64_t depth = 0;
  for (const std::size_t index : circuit.order) {
    const Layer& layer = circuit.layers[index];
    if (layer.is_input()) continue;
    watched.push_back(index);
    session.attach({std::to_string(index), probe_target(layer)});
    comparison.layers.push_back({layer.name, !layer.records_v()});
    depth = std::max(depth, layer.depth);
  }

  std::ptrdiff_t parting = std::ssize(watched);
  for (std::size_t sample = 0; sample < feeder.size(); ++sample) {
    const std::vector<Activity> floats = run_floats(circuit, feeder, sample, progress, "comparing");
    const Feeder::Played played = feeder.play(session, sample, depth);
    Agreement with_floats;
    Agreement with_expected;
    std::vector<std::uint64_t> first_rows(watched.size());
    for (std::size_t i = 0; i < watched.size(); ++i) {
      const std::size_t index = watched[i];
      const Layer& layer = circuit.layers[index];
      const std::uint64_t size = size_of(layer.shape);
      const Values integers = integer_rows(circuit, layer, scales.layers[index], played,
                                           played.recordings.at(std::to_string(index)).data);
      first_rows[i] = add_differences(comparison.layers[i], floats[index], integers, size);
      if (!is_output_layer(circuit, layer.node)) continue;
      with_floats.add(answer_of(integers, size), answer_of(floats[index].recorded(), size));
      if (!expected.contains(index)) continue;
      const auto wanted =
          std::span(expected.at(index).values).subspan(sample * integers.size(), integers.size());
      with_expected.add(answer_of(integers, size), answer_of(wanted, size));
    }
    comparison.same_answers += with_floats.is_same ? 1 : 0;
    comparison.ties += with_floats.has_tie ? 1 : 0;
    comparison.expected_answers += !expected.empty() && with_expected.has_answer ? 1 : 0;
    comparison.same_expected_answers += !expected.empty() && with_expected.is_same ? 1 : 0;
    // The first layer to differ in a sample has not inherited the error. The report names the earliest of
    // these.
    const auto first = std::ranges::min_element(first_rows);
    if (*first == UINT64_MAX || first - first_rows.begin() >= parting) continue;
    parting = first - first_rows.begin();
    comparison.parting_layer = comparison.layers[parting].layer;
    comparison.parting_sample = feeder.name(sample);
    comparison.parting_row = *first;
  }
  std::vector<bool> is_silent(circuit.layers.size());
  for (std::size_t i = 0; i < watched.size(); ++i)
    is_silent[watched[i]] = comparison.layers[i].is_spiking && comparison.layers[i].integer_spikes == 0;
  at_place(report.file, [&] { refuse_silent_outputs(circuit, is_silent, report); });
  for (std::string& warning : feeder.warnings()) report.warnings.push_back(std::move(warning));
  conclude(comparison, session, report);
  report.comparison = std::move(comparison);
}

}  // namespace ranvier::nir

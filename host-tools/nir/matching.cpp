#include "matching.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "feeder.hpp"
#include "float_model.hpp"

namespace ranvier::nir {
namespace {

constexpr std::size_t searched_samples = 20;
constexpr std::size_t checked_samples = 200;
constexpr double no_error = 1e-4;  // of a v that was computed in float32
constexpr double close_error = 0.01;

using Change = std::function<void(NodeSettings&)>;

// An error is the distance between two outputs, over the sum of their sizes.
struct Fit {
  [[nodiscard]] double total() const { return std::accumulate(errors.begin(), errors.end(), 0.0); }

  // A v that ends within a rounding error of its threshold may move a spike, and with it all that follow.
  [[nodiscard]] bool is_match() const {
    const auto close = std::ranges::count_if(errors, [](double error) { return error <= close_error; });
    return (2 * close > std::ssize(errors) &&
            total() <= 2 * close_error * static_cast<double>(errors.size())) ||
           score_distance <= close_error * score_size;
  }

  Values errors;  // by sample
  double score_distance = 0;
  double score_size = 0;
};

std::string settings_text(const Reading& reading, const Graph& graph) {
  std::map<std::string, std::vector<std::string>> nodes;  // by their options
  for (const auto& [name, settings] : reading.nodes) {
    std::string text;
    if (std::ranges::lower_bound(graph, name, {}, &Node::name)->has("v_threshold")) {
      text += " --reset " + settings.reset;
      if (settings.most_spikes != reading.tool->most_spikes)
        text += fmt::format(" --most-spikes {}", settings.most_spikes);
      if (settings.floor) text += fmt::format(" --floor {:g}", *settings.floor);
      if (settings.shows_v) text += " --membrane-output yes";
    }
    if (settings.norm_input) text += fmt::format(" --norm-input {}", *settings.norm_input ? "yes" : "no");
    if (!text.empty()) nodes[text].push_back(quote(name));
  }
  std::string text = fmt::format("--from {}", reading.tool->name);
  for (const auto& [options, names] : nodes)
    text += nodes.size() == 1 ? options : fmt::format(";{} for {}", options, fmt::join(names, ", "));
  return text;
}

class Matcher {
 public:
  Matcher(const Graph& graph, Circuit circuit, Feeder feeder, const ExpectedRows& expected,
          const ImportOptions& options)
      : graph_(graph),
        circuit_(std::move(circuit)),
        feeder_(std::move(feeder)),
        expected_(expected),
        options_(options) {}

  Reading run(Report& report) {
    std::vector<std::size_t> all(std::min(feeder_.size(), checked_samples));
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::size_t> order = all;
    Fit fit;
    // A setting that seldom acts may show only in later samples, so the second round takes the worst.
    for (int round = 0; round < 2; ++round) {
      samples_.assign(order.begin(),
                      order.begin() + std::min<std::ptrdiff_t>(std::ssize(order), searched_samples));
      const Reading earlier = best_;
      const Fit earlier_fit = fit;
      search();
      fit = measure(best_, all, HUGE_VAL);
      if (round == 1 && fit.total() >= earlier_fit.total())
        std::tie(best_, fit) = std::tie(earlier, earlier_fit);
      if (fit.total() == 0 || all.size() <= searched_samples) break;
      std::ranges::sort(order, {},
                        [&](std::size_t sample) { return std::pair(-fit.errors[sample], sample); });
    }
    const auto exact = std::ranges::count(fit.errors, 0);
    if (!fit.is_match()) {
      refuse(
          "no setting gives the expected output. The nearest, {}, gives it for {} of {} samples, and its "
          "scores "
          "are off by {:.1f}%. Check dt, that both arrays hold the same samples, and that the exporter left "
          "out no "
          "layer or bias",
          settings_text(best_, graph_), exact, all.size(),
          100 * fit.score_distance / std::max(fit.score_size, 1e-30));
    }
    report.notes.push_back(
        fmt::format("the float model gives the expected output for {} of {} samples with {}", exact,
                    all.size(), settings_text(best_, graph_)));
    return best_;
  }

 private:
  // Stops once the errors add up to `enough`.
  Fit measure(const Reading& reading, std::span<const std::size_t> samples, double enough) {
    Report unread;
    apply_reading(reading, graph_, circuit_, unread);
    Fit fit;
    for (std::size_t i = 0; i < samples.size() && fit.total() < enough; ++i) {
      if (!goes_on(options_.progress, "matching", i, samples.size())) throw Error("the import was stopped");
      std::map<std::string, RealTensor> inputs = feeder_.real_rows(samples[i]);
      const std::uint64_t rows = inputs.begin()->second.shape[0];
      const std::vector<Activity> activities = simulate(circuit_, std::move(inputs), rows);
      double error = 0;
      for (const auto& [layer, wanted] : expected_) {
        const Values& found = activities[layer].recorded();
        error += add_sample(fit, found, std::span(wanted.values).subspan(samples[i] * found.size()),
                            wanted.shape[2]);
      }
      fit.errors.push_back(error <= no_error ? 0 : error);
    }
    return fit;
  }

  static double add_sample(Fit& fit, const Values& found, std::span<const double> wanted,
                           std::size_t neurons) {
    double distance = 0;
    double size = 0;
    Values score_distances(neurons);
    Values scores(neurons);
    for (std::size_t i = 0; i < found.size(); ++i) {
      distance += std::abs(found[i] - wanted[i]);
      size += std::abs(found[i]) + std::abs(wanted[i]);
      score_distances[i % neurons] += found[i] - wanted[i];
      scores[i % neurons] += wanted[i];
    }
    for (std::size_t n = 0; n < neurons; ++n) {
      fit.score_distance += std::abs(score_distances[n]);
      fit.score_size += std::abs(scores[n]);
    }
    return !std::isfinite(size) ? 1 : size == 0 ? 0 : distance / size;
  }

  // Keeps a reading only if it is better than all before it.
  void consider(const Reading& reading) {
    if (least_ == 0) return;
    try {
      Report unread;
      apply_reading(reading, graph_, circuit_, unread);
    } catch (const InputError&) {
      if (!first_refusal_) first_refusal_ = std::current_exception();
      return;
    }
    const double total = measure(reading, samples_, least_).total();
    if (total >= least_) return;
    best_ = reading;
    least_ = total;
  }

  // An empty name stands for every node. What an option has set stays.
  [[nodiscard]] Reading changed(Reading reading, const Change& change, const std::string& only = "") const {
    for (auto& [name, settings] : reading.nodes) {
      if (!only.empty() && name != only) continue;
      const NodeSettings before = settings;
      change(settings);
      const auto keep = [&, &name = name](const auto& option, auto member) {
        if (option_for(option, name) != nullptr) settings.*member = before.*member;
      };
      keep(options_.resets, &NodeSettings::reset);
      keep(options_.most_spikes, &NodeSettings::most_spikes);
      keep(options_.floors, &NodeSettings::floor);
      keep(options_.norm_inputs, &NodeSettings::norm_input);
      keep(options_.membrane_outputs, &NodeSettings::shows_v);
      settings.shows_v = settings.shows_v && is_output_layer(circuit_, name);
    }
    return reading;
  }

  template <class T, class Member>
  static std::vector<Change> each_of(Member member, const std::vector<T>& values) {
    std::vector<Change> changes;
    changes.reserve(values.size());
    for (const T& value : values)
      changes.emplace_back([=](NodeSettings& settings) { settings.*member = value; });
    return changes;
  }

  // For each setting that the tool has, its usual values; with `are_rare`, the rare ones too.
  [[nodiscard]] static std::vector<std::vector<Change>> settings_of(const Convention& tool, bool are_rare) {
    std::vector<std::string> rules{"zero", "subtract", "none"};
    if (tool.most_spikes == 1)
      rules.insert(rules.end(), {"subtract-late", "zero-late", "snntorch-no-delay", "zero-next"});
    std::vector<std::vector<Change>> settings{each_of(&NodeSettings::reset, rules)};
    if (tool.most_spikes != 1) {
      settings.push_back(
          each_of(&NodeSettings::most_spikes,
                  are_rare ? std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 15, 16, 31} : std::vector{1}));
    }
    if (tool.has_norm_input)
      settings.push_back(each_of(&NodeSettings::norm_input, std::vector<bool>{false, true}));
    if (!tool.may_have_floor) return settings;
    std::vector<std::optional<double>> floors{-1, 0};
    if (are_rare) floors.insert(floors.end(), {std::nullopt, -0.25, -0.75, -2.5, -3, -4, -5, -10});
    for (int tenths = 1; are_rare && tenths <= 20; ++tenths) floors.emplace_back(-tenths / 10.0);
    settings.push_back(each_of(&NodeSettings::floor, floors));
    return settings;
  }

  [[nodiscard]] std::vector<const Convention*> tools() const {
    if (!options_.tool.empty()) return {&convention_named(options_.tool)};
    std::vector<const Convention*> all;
    const Convention* likely = likely_tool(graph_, options_.dt.value_or(0));
    for (const Convention& tool : conventions()) all.insert(&tool == likely ? all.begin() : all.end(), &tool);
    return all;
  }

  [[nodiscard]] bool expects_v() const {
    return std::ranges::any_of(expected_, [](const auto& entry) {
      return std::ranges::any_of(entry.second.values,
                                 [](double value) { return value < 0 || value != std::round(value); });
    });
  }

  // All combinations of the usual values, the same in every layer.
  void search_alike(const Convention& tool) {
    std::vector<Reading> readings;
    try {
      readings.push_back(reading_of(tool, graph_, circuit_, options_));
    } catch (const InputError&) {
      if (!first_refusal_) first_refusal_ = std::current_exception();
      return;
    }
    if (expects_v())
      readings[0] = changed(readings[0], [](NodeSettings& settings) { settings.shows_v = true; });
    for (const std::vector<Change>& values : settings_of(tool, false)) {
      const std::size_t count = readings.size();
      for (std::size_t i = 0; i < count * values.size(); ++i) {
        Reading other = changed(readings[i % count], values[i / count]);
        if (other.nodes != readings[i % count].nodes) readings.push_back(std::move(other));
      }
    }
    for (const Reading& reading : readings) consider(reading);
  }

  // One change at a time, in all layers and then in each, while that helps.
  void refine() {
    std::vector<std::string> names{""};
    for (const auto& [name, settings] : best_.nodes) names.push_back(name);
    for (double before = HUGE_VAL; least_ != 0 && least_ < before;) {
      before = least_;
      for (const std::string& name : names) {
        for (const std::vector<Change>& values : settings_of(*best_.tool, true)) {
          for (const Change& change : values) {
            if (const Reading other = changed(best_, change, name); other.nodes != best_.nodes)
              consider(other);
          }
        }
      }
    }
  }

  void search() {
    Reading overall;
    double least = HUGE_VAL;
    for (const Convention* tool : tools()) {
      least_ = HUGE_VAL;
      search_alike(*tool);
      if (std::isinf(least_)) continue;
      refine();
      if (least_ < least) std::tie(overall, least) = std::tie(best_, least_);
      if (least <= close_error * static_cast<double>(samples_.size())) break;
    }
    if (std::isinf(least)) std::rethrow_exception(first_refusal_);
    best_ = overall;
  }

  const Graph& graph_;
  Circuit circuit_;
  Feeder feeder_;
  const ExpectedRows& expected_;
  const ImportOptions& options_;
  std::vector<std::size_t> samples_;
  Reading best_;
  double least_ = HUGE_VAL;  // the total error of `best_`
  std::exception_ptr first_refusal_;
};

}  // namespace

ExpectedRows expected_rows(const Circuit& circuit, const Ports& ports, const ImportOptions& options,
                           std::size_t samples) {
  ExpectedRows all;
  for (const auto& [name, given] : options.expected) {
    const Port& port = *at_place("the expected output", [&, &name = name] { return &ports.output(name); });
    const std::uint64_t size = size_of(port.shape);
    const Extents& shape = given.shape;
    const std::uint64_t rows = given.values.size() / (samples * size);
    const bool has_samples = shape.size() >= 2 && shape[0] == samples && shape[1] == rows;
    if (rows == 0 || rows * samples * size != given.values.size() ||
        !(has_samples || (samples == 1 && shape[0] == rows))) {
      refuse("the expected output has shape {}, and must be [{} samples, rows, {}", list_text(shape), samples,
             list_text(port.shape).substr(1));
    }
    if (!std::ranges::all_of(given.values, [](double value) { return std::isfinite(value); }))
      refuse("the expected output holds a value that is not finite");
    const auto is_port = [&](const Output& output) {
      return output.is_output_node && output.node == port.node;
    };
    all[std::ranges::find_if(circuit.outputs, is_port)->layer] = {{samples, rows, size}, given.values};
  }
  return all;
}

Reading match_reading(const Graph& graph, Circuit circuit, const Ports& ports, const DataSets& data,
                      const ExpectedRows& expected, const ImportOptions& options, Report& report) {
  Feeder feeder(ports, data);
  for (std::size_t sample = 0; sample < feeder.size(); ++sample) {
    const std::uint64_t rows = feeder.real_rows(sample).begin()->second.shape[0];
    for (const auto& [layer, wanted] : expected) {
      if (wanted.shape[1] == rows) continue;
      refuse("sample {} has {} rows, and its expected output has {}", quote(feeder.name(sample)), rows,
             wanted.shape[1]);
    }
  }
  return Matcher(graph, std::move(circuit), std::move(feeder), expected, options).run(report);
}

}  // namespace ranvier::nir

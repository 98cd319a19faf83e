#include "float_model.hpp"

#include <cmath>

#include "feeder.hpp"

namespace ranvier::nir {
namespace {

class Neurons {
 public:
  explicit Neurons(const Layer& layer) : dynamics_(layer.dynamics), i_(size_of(layer.shape)), v_(i_.size()) {}

  // Replaces each neuron's input by its output, and returns the peak.
  double step(double* values) {
    double peak = 0;
    for (std::size_t n = 0; n < v_.size(); ++n) {
      const double kept = dynamics_.current_decay.empty() ? 0 : (1 - at(dynamics_.current_decay, n)) * i_[n];
      i_[n] = kept + at(dynamics_.gain, n) * values[n];
      const double charged = (1 - at(dynamics_.decay, n)) * v_[n] + i_[n] + at(dynamics_.drift, n);
      peak = std::max({peak, std::abs(i_[n]), std::abs(charged)});
      values[n] = dynamics_.fires() ? fire(n, charged) : v_[n] = charged;
    }
    return peak;
  }

 private:
  double fire(std::size_t n, double charged) {
    double& v = v_[n];
    const double threshold = at(dynamics_.threshold, n);
    const bool was_above = v > threshold;
    v = charged;
    if (counts_spikes_) {
      const double count = std::max(std::floor(v / threshold), 0.0);
      v = std::max(v - count * threshold, -threshold);
      return count;
    }
    if (was_above && is_late_) v = sets_v_ ? at(dynamics_.v_reset, n) : v - threshold;
    if (is_settled_at_once_) {
      const double spike = v - (was_above ? threshold : 0) > threshold ? 1 : 0;
      v -= spike * threshold;
      return spike;
    }
    if (v <= threshold) return 0;
    if (is_prompt_) v = sets_v_ ? at(dynamics_.v_reset, n) : v - threshold;
    return 1;
  }

  const Dynamics& dynamics_;
  Values i_;
  Values v_;
  bool counts_spikes_ = dynamics_.counts_spikes();
  bool sets_v_ = dynamics_.reset.starts_with("zero");
  bool is_late_ = dynamics_.reset.ends_with("-late");
  bool is_prompt_ = dynamics_.reset == "zero" || dynamics_.reset == "subtract";
  bool is_settled_at_once_ = dynamics_.reset == "snntorch-no-delay";
};

void deliver(const Part& part, const Values& source_rows, std::uint64_t row, double* sums) {
  if (row < part.lag) return;
  const std::uint64_t sources = source_count(part.map);
  const double* values = &source_rows[(row - part.lag) * sources];
  for (std::uint64_t source = 0; source < sources; ++source) {
    if (values[source] != 0) add_reach(part.map, source, values[source], sums);
  }
}

}  // namespace

std::vector<Activity> simulate(const Circuit& circuit, std::map<std::string, RealTensor> inputs,
                               std::uint64_t rows) {
  double values = 0;
  for (const Layer& layer : circuit.layers) values += 1.0 * size_of(layer.shape) * rows;
  if (values > most_values) {
    refuse(
        "its {} rows hold {:.0f} values over all layers, and the float model at most {:.0f}; use fewer rows",
        rows, values, most_values);
  }
  std::vector<Activity> activities;
  std::vector<Neurons> neurons;
  for (const Layer& layer : circuit.layers) {
    activities.push_back(
        {layer.is_input() ? std::move(inputs.at(layer.name).values) : Values(rows * size_of(layer.shape))});
    if (layer.is_input()) activities.back().peak = largest_of(activities.back().rows);
    neurons.emplace_back(layer);
  }
  for (std::uint64_t row = 0; row < rows; ++row) {
    for (const std::size_t index : circuit.order) {
      const Layer& layer = circuit.layers[index];
      if (layer.is_input()) continue;
      const std::uint64_t size = size_of(layer.shape);
      double* sums = &activities[index].rows[row * size];
      for (std::uint64_t n = 0; n < size; ++n) sums[n] = at(layer.bias, n);
      for (const std::size_t link : layer.incoming) {
        for (const Part& part : circuit.links[link].parts)
          deliver(part, activities[circuit.links[link].from].rows, row, sums);
      }
      activities[index].peak = std::max(activities[index].peak, neurons[index].step(sums));
    }
  }
  return activities;
}

}  // namespace ranvier::nir

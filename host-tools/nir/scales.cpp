#include "scales.hpp"

#include <cmath>

namespace ranvier::nir {
namespace {

// Rounding at most doubles a weight, so a sum that stays within this bound unrounded cannot wrap rounded.
constexpr double sum_limit = 1 << 30;
constexpr double usual_payload = 255;      // of an input or a count of spikes, if no sample says otherwise
constexpr double integration_rows = 1024;  // for which a neuron with no leak is taken to add up its input
constexpr int input_bits = 10;             // of a calibrated input that has fractions
constexpr double most_spikes = 1 << 16;    // of a neuron in a row
constexpr double least_threshold_units = 1 << 14;
constexpr double least_range = 1e-30;
constexpr double greatest_range = 1e30;

double power_of_2_within(double value) { return std::ldexp(1, std::ilogb(value)); }

template <class Visit>
void for_each_weight(const Link& link, Visit visit) {
  for (const Part& part : link.parts) std::ranges::for_each(weights_of(part.map), visit);
}

double largest_weight(const Link& link) {
  double largest = 0;
  for (const Part& part : link.parts) largest = std::max(largest, largest_of(weights_of(part.map)));
  return largest;
}

// How many times a steady input a leaky state can reach.
double build_up(const Values& decays) {
  double least = 1;
  for (const double decay : decays) least = std::min({least, decay, 2 - decay});
  return 1 / std::max(least, 1 / integration_rows);
}

class Scaler {
 public:
  Scaler(const Circuit& circuit, const ImportOptions& options, const std::vector<Observed>& observed,
         Report& report)
      : circuit_(circuit), options_(options), observed_(observed), report_(report) {}

  Scales run() {
    for (const Link& link : circuit_.links) {
      Values& sizes = gathered_.emplace_back(Values{0});
      for (const Part& part : link.parts) sizes = combined(sizes, gather_sizes(part.map), std::plus{});
    }
    for (const auto stage : {&Scaler::scale_payloads, &Scaler::scale_weights}) {
      for (const std::size_t index : circuit_.order)
        at_place(circuit_.layers[index].place(), [&] { (this->*stage)(index); });
    }
    for (const std::size_t index : circuit_.order) {
      if (circuit_.layers[index].is_input()) widen_limit(index);
    }
    return std::move(scales_);
  }

 private:
  // The largest sum that a layer gets if each source gives at most its entry of `sizes`.
  [[nodiscard]] double largest_sum(const Layer& layer, const Values& sizes) const {
    Values sums{0};
    for (const std::size_t link : layer.incoming) {
      const double size = sizes[circuit_.links[link].from];
      sums =
          combined(sums, gathered_[link], [&](double sum, double weights) { return sum + weights * size; });
    }
    return largest_of(sums);
  }

  // The most that one row adds to v.
  [[nodiscard]] double drive(const Layer& layer, const Values& sizes) const {
    return largest_of(layer.dynamics.gain) * (largest_sum(layer, sizes) + largest_of(layer.bias)) +
           largest_of(layer.dynamics.drift);
  }

  [[nodiscard]] double reach(const Layer& layer, const Values& sizes) const {
    return drive(layer, sizes) * build_up(layer.dynamics.current_decay) * build_up(layer.dynamics.decay);
  }

  // The size of i and v that must fit. Thresholds, biases and single weights need a quarter of it at most.
  [[nodiscard]] double range_of(std::size_t index) const {
    const Layer& layer = circuit_.layers[index];
    const Dynamics& dynamics = layer.dynamics;
    const double level = std::max(largest_of(dynamics.threshold), largest_of(dynamics.v_reset));
    double least = std::max({level, largest_of(dynamics.v_start), drive(layer, Values(usual_.size()))});
    for (const std::size_t link : layer.incoming) {
      const Link& from = circuit_.links[link];
      least = std::max(least,
                       largest_of(dynamics.gain) * largest_weight(from) / scales_.layers[from.from].payload);
    }
    // The largest inputs, kept up for long, would leave too few bits for the usual ones.
    double range =
        std::min(reach(layer, utmost_), std::max(reach(layer, usual_), 0x1p14 * drive(layer, usual_)));
    range *= 1 + 0x1p-8;  // a v that meets its reach, with weights rounded up, must still fit
    if (!observed_.empty() && observed_[index].peak != 0) {
      range = 16 * observed_[index].peak;
    } else if (level != 0) {
      // A v that is hundreds of thresholds from firing matters less than the precision near one.
      const double thresholds = build_up(dynamics.decay) == integration_rows ? 1024 : 256;
      range = std::min(range, std::max(thresholds * level, 4 * drive(layer, usual_)));
    }
    range = std::max(range, 4 * least);
    if (!(range <= greatest_range))
      refuse("its values could reach {:g}, past the limit of {:g}", range, greatest_range);
    return range < least_range ? 1 : range;
  }

  void scale_input(std::size_t index) {
    LayerScale& scale = scales_.layers[index];
    const double peak = observed_.empty() ? 0 : observed_[index].peak;
    if (const double* given = option_for(options_.input_scales, circuit_.layers[index].node);
        given != nullptr) {
      scale.payload = *given;
    } else if (peak > least_range && observed_[index].fraction_bits != 0) {
      scale.payload =
          std::ldexp(1, std::min(observed_[index].fraction_bits, input_bits - 1 - std::ilogb(peak)));
      scale.payload = std::max(scale.payload, 1.0);
    }
    scale.payload_limit =
        std::ceil(peak != 0 ? 2 * peak * scale.payload : std::max(usual_payload, 4 * scale.payload));
    if (scale.payload_limit > state_limit)
      refuse("its integers could reach {:g}, past the limit of {:.0f}", scale.payload_limit, state_limit);
  }

  // A DA's bits are shared between a payload, a weight and their number.
  [[nodiscard]] int payload_bits(const Layer& layer) const {
    double terms = 1;
    for (const std::size_t link : layer.outgoing) {
      const double largest = largest_weight(circuit_.links[link]);
      if (largest != 0) terms = std::max(terms, largest_of(gathered_[link]) / largest);
    }
    const int bits = std::ilogb(sum_limit / terms);
    return std::clamp(std::max(bits - options_.weight_bits + 1, bits * 3 / 5), 4, 24);
  }

  // Whether a relay only counts, so that it can give plain integers.
  [[nodiscard]] bool holds_integers(const Layer& layer) const {
    bool all = layer.kind == Layer::Kind::relay && layer.outgoing.empty();
    const auto check = [&](double value) { all = all && value == std::round(value); };
    std::ranges::for_each(layer.bias, check);
    for (const std::size_t link : layer.incoming) {
      all = all && scales_.layers[circuit_.links[link].from].payload == 1;
      for_each_weight(circuit_.links[link], check);
    }
    return all;
  }

  void scale_graded(std::size_t index) {
    const Layer& layer = circuit_.layers[index];
    LayerScale& scale = scales_.layers[index];
    const double range = range_of(index);
    scale.state = power_of_2_within(state_limit / range);
    if (holds_integers(layer)) scale.state = std::min(scale.state, 1.0);
    if (layer.outgoing.empty()) return;
    usual_[index] = observed_.empty() ? reach(layer, usual_) : observed_[index].peak;
    const double passed =
        usual_[index] < least_range ? range : std::min(range, (observed_.empty() ? 4 : 2) * usual_[index]);
    const int bits = payload_bits(layer);
    scale.payload_limit = std::ldexp(1, bits);
    scale.payload = std::min(scale.state, power_of_2_within(scale.payload_limit / passed));
    (observed_.empty() ? report_.warnings : report_.notes)
        .push_back(fmt::format("{}: it passes on its value in steps of {:.3g}, up to {:.3g}{}", layer.place(),
                               1 / scale.payload, scale.payload_limit / scale.payload,
                               observed_.empty() ? "; calibrating on samples fits that range" : ""));
  }

  void scale_payloads(std::size_t index) {
    const Layer& layer = circuit_.layers[index];
    LayerScale& scale = scales_.layers[index];
    if (layer.is_input()) scale_input(index);
    if (layer.gives_v()) scale_graded(index);
    if (layer.dynamics.counts_spikes()) {
      const double count =
          observed_.empty() ? 0 : observed_[index].peak / std::ranges::min(layer.dynamics.threshold);
      scale.payload_limit = std::clamp(std::ceil(2 * count), usual_payload, most_spikes);
      if (layer.dynamics.most_spikes != 0 && layer.dynamics.most_spikes < scale.payload_limit)
        scale.payload_limit = layer.dynamics.most_spikes;
    }
    utmost_[index] = scale.payload_limit / scale.payload;
  }

  // Weights such as 1/4, or those trained as integers, stay exact, so that v meets a threshold as it did.
  [[nodiscard]] std::optional<double> exact_scale(const Layer& layer, double most) const {
    const auto for_each_size = [&](auto visit) {
      for (const std::size_t link : layer.incoming) {
        const double payload = scales_.layers[circuit_.links[link].from].payload;
        for_each_weight(circuit_.links[link], [&](double weight) {
          if (weight != 0) visit(std::abs(weight) / payload);
        });
      }
    };
    double least = HUGE_VAL;
    for_each_size([&](double size) { least = std::min(least, size); });
    for (const double scale : {power_of_2_within(most), std::floor(most * least) / least}) {
      bool is_exact = scale != 0;
      for_each_size([&](double size) {
        is_exact = is_exact &&
                   std::abs(size * scale - std::round(size * scale)) <= std::min(2e-7 * size * scale, 0.01);
      });
      if (is_exact) return scale;
    }
    return std::nullopt;
  }

  // The link with the largest weights fills its bits. The others count in finer steps while the DA has room.
  void scale_sum(std::size_t index) {
    const Layer& layer = circuit_.layers[index];
    Values largest;
    for (const std::size_t link : layer.incoming) {
      largest.push_back(largest_weight(circuit_.links[link]) /
                        scales_.layers[circuit_.links[link].from].payload);
    }
    if (largest_of(largest) < least_range * least_range) return;
    const double most_weight = std::ldexp(1, options_.weight_bits - 1) - 1;
    const double filling = most_weight / largest_of(largest);
    const double safe = sum_limit / largest_sum(layer, utmost_);
    const std::optional<double> exact = exact_scale(layer, std::min(filling, safe));
    const double coarse = exact.value_or(std::min(filling, safe));
    if (!exact && safe < filling) {
      (safe * 16 < filling ? report_.warnings : report_.notes)
          .push_back(fmt::format("{}: its weights give up {:.1f} bits, so that its sums cannot wrap",
                                 layer.place(), std::log2(filling / safe)));
    }
    std::vector<int> finer;
    for (const double size : largest) {
      finer.push_back(exact || size == 0
                          ? 0
                          : std::clamp(std::ilogb(std::min(most_weight / size, safe) / coarse), 0, 16));
    }
    const int finest = std::ranges::max(finer);
    const double sum = scales_.layers[index].sum = std::ldexp(coarse, finest);
    for (std::size_t i = 0; i < finer.size(); ++i) {
      const double payload = scales_.layers[circuit_.links[layer.incoming[i]].from].payload;
      scales_.links[layer.incoming[i]] = {std::ldexp(coarse, finer[i]) / payload, finest - finer[i]};
    }
    spare_[index] = safe / sum;
  }

  void scale_weights(std::size_t index) {
    const Layer& layer = circuit_.layers[index];
    if (layer.is_input()) return;
    const double range = range_of(index);
    scale_sum(index);
    if (!layer.dynamics.fires()) return;
    // With a gain that is a power of 2, the DA joins v without rounding.
    LayerScale& scale = scales_.layers[index];
    const double gain = largest_of(layer.dynamics.gain);
    const double unit = gain < least_range ? 1 : scale.sum / gain;
    scale.state = unit * power_of_2_within(state_limit / range / unit);
    // With no leak and no floor, several spikes a row drive v down fast. That v needs no finer steps than
    // its DA.
    const Dynamics& dynamics = layer.dynamics;
    if (!dynamics.counts_spikes() || !dynamics.floor.empty() || largest_of(dynamics.decay) != 0) return;
    const double coarsest = std::max(unit, least_threshold_units / std::ranges::min(dynamics.threshold));
    while (observed_.empty() && scale.state / 2 >= coarsest) scale.state /= 2;
  }

  void widen_limit(std::size_t input) {
    double spare = HUGE_VAL;
    for (const std::size_t link : circuit_.layers[input].outgoing)
      spare = std::min(spare, spare_[circuit_.links[link].to]);
    double& limit = scales_.layers[input].payload_limit;
    limit = std::clamp<double>(std::floor(limit * spare), limit, INT32_MAX);
  }

  const Circuit& circuit_;
  const ImportOptions& options_;
  const std::vector<Observed>& observed_;
  Report& report_;
  Scales scales_{std::vector<LayerScale>(circuit_.layers.size()),
                 std::vector<LinkScale>(circuit_.links.size())};
  std::vector<Values> gathered_;  // by link, each target's sum of weights' sizes
  // These are by layer: the size of what it gives with inputs up to 1, and at the very most; and how many
  // times its largest sum would fit its DA.
  Values usual_ = Values(circuit_.layers.size(), 1);
  Values utmost_ = Values(circuit_.layers.size(), usual_payload);
  Values spare_ = Values(circuit_.layers.size(), HUGE_VAL);
};

}  // namespace

Scales choose_scales(const Circuit& circuit, const ImportOptions& options,
                     const std::vector<Observed>& observed, Report& report) {
  return Scaler(circuit, options, observed, report).run();
}

}  // namespace ranvier::nir

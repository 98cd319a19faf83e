#include "maps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "support/text.hpp"

namespace ranvier::nir {
namespace {

using std::int64_t;
using std::uint64_t;

constexpr uint64_t most_elements = 1 << 24;
constexpr uint64_t most_weights = 1 << 27;
constexpr double most_products = 1ULL << 34;

// Calls visit(tap, target position) for each tap that takes a source position to a target.
template <class Visit>
void for_each_tap(const Axis& axis, int64_t source, Visit visit) {
  for (int64_t tap = 0, offset = source + axis.padding; tap < axis.taps && offset >= 0;
       ++tap, offset -= axis.dilation) {
    if (offset % axis.stride == 0 && offset / axis.stride < axis.target) visit(tap, offset / axis.stride);
  }
}

// Calls visit(target, weight) for each weight of one source.
template <class Visit>
void for_each_reached(const Map& map, uint64_t source, Visit visit) {
  if (const auto* diagonal = std::get_if<Diagonal>(&map)) return visit(source, at(diagonal->factors, source));
  if (const auto* matrix = std::get_if<Matrix>(&map)) {
    for (uint64_t i = matrix->starts[source]; i < matrix->starts[source + 1]; ++i)
      visit(matrix->targets[i], matrix->weights[i]);
    return;
  }
  const auto& k = std::get<Kernel>(map);
  const Axis& y = k.axes[0];
  const Axis& x = k.axes[1];
  const auto position = static_cast<int64_t>(source);
  const int64_t channel = position / (y.source * x.source);
  const int64_t first = channel / k.group_inputs() * k.group_outputs();
  const int64_t end = first + k.group_outputs();
  const int64_t pitch = k.group_inputs() * k.taps();
  const double* weights = &k.weights[channel % k.group_inputs() * k.taps()];
  for_each_tap(y, position / x.source % y.source, [&](int64_t y_tap, int64_t row) {
    for_each_tap(x, position % x.source, [&](int64_t x_tap, int64_t column) {
      for (int64_t output = first; output < end; ++output)
        visit((output * y.target + row) * x.target + column,
              weights[output * pitch + y_tap * x.taps + x_tap]);
    });
  });
}

// Calls fill(source, add) for each source, where add(target, weight) may name a target more than once.
template <class Fill>
Matrix build_matrix(uint64_t sources, uint64_t targets, Fill fill, double noise = 0) {
  Matrix matrix{targets};
  Values sums(targets);
  std::vector<char> is_listed(targets);
  std::vector<std::uint32_t> listed;
  for (uint64_t source = 0; source < sources; ++source) {
    fill(source, [&](uint64_t target, double weight) {
      if (std::exchange(is_listed[target], 1) == 0) listed.push_back(target);
      sums[target] += weight;
    });
    for (const std::uint32_t target : listed) {
      is_listed[target] = 0;
      const double sum = std::exchange(sums[target], 0);
      if (std::abs(sum) <= noise) continue;
      matrix.targets.push_back(target);
      matrix.weights.push_back(sum);
    }
    listed.clear();
    matrix.starts.push_back(matrix.targets.size());
    if (matrix.targets.size() > most_weights)
      refuse("fused with its neighbours, it would have more than {} weights", most_weights);
  }
  return matrix;
}

double weight_count(const Map& map) {
  if (const auto* k = std::get_if<Kernel>(&map))
    return 1.0 * k->weights.size() * k->axes[0].target * k->axes[1].target;
  return std::holds_alternative<Matrix>(map) ? weights_of(map).size() : source_count(map);
}

void require_affordable(double products) {
  if (products > most_products)
    refuse("fusing it with its neighbours would take more than {:.0f} products", most_products);
}

// Scales a kernel's sources or its targets, if the factors are the same throughout each channel.
std::optional<Kernel> scaled(Kernel kernel, const Diagonal& by, bool at_sources) {
  const uint64_t area = by.size / (at_sources ? kernel.inputs : kernel.outputs);
  for (uint64_t i = 0; i < by.factors.size(); ++i) {
    if (by.factors[i] != by.factors[i / area * area]) return std::nullopt;
  }
  for (int64_t i = 0; i < std::ssize(kernel.weights); ++i) {
    const int64_t output = i / kernel.taps() / kernel.group_inputs();
    const int64_t input =
        output / kernel.group_outputs() * kernel.group_inputs() + i / kernel.taps() % kernel.group_inputs();
    kernel.weights[i] *= at(by.factors, (at_sources ? input : output) * area);
  }
  return kernel;
}

// Two kernels do not fuse into one if the second reads padding where the first, extended, would not give 0.
bool joins_exactly(const Axis& first, const Axis& second) {
  const int64_t last = (second.target - 1) * second.stride + second.span() - 1 - second.padding;
  const bool sees_start = -first.stride - first.padding + first.span() > 0;
  const bool sees_end = first.target * first.stride - first.padding < first.source;
  return !(second.padding > 0 && sees_start) && !(last >= first.target && sees_end);
}

std::optional<Axis> joined(const Axis& first, const Axis& second) {
  if (first.target != second.source) return std::nullopt;
  const int64_t dilation = std::max<int64_t>(
      1, std::gcd(first.taps > 1 ? first.dilation : 0, second.taps > 1 ? second.dilation * first.stride : 0));
  const Axis axis{first.source,
                  second.target,
                  ((second.span() - 1) * first.stride + first.span() - 1) / dilation + 1,
                  first.stride * second.stride,
                  first.padding + second.padding * first.stride,
                  dilation};
  if (std::max({axis.taps, axis.stride, axis.padding, axis.dilation}) > max_extent) return std::nullopt;
  return axis;
}

std::optional<Kernel> joined(const Kernel& first, const Kernel& second) {
  const std::optional<Axis> y = joined(first.axes[0], second.axes[0]);
  const std::optional<Axis> x = joined(first.axes[1], second.axes[1]);
  if (!y || !x) return std::nullopt;
  Kernel kernel{{*y, *x}, first.inputs, second.outputs, std::gcd(first.groups, second.groups)};
  if (1.0 * kernel.outputs * kernel.group_inputs() * kernel.taps() > most_weights) return std::nullopt;
  require_affordable(1.0 * second.weights.size() * first.group_inputs() * first.taps());
  kernel.weights.resize(kernel.outputs * kernel.group_inputs() * kernel.taps());
  const auto tap_of = [&](int axis, int64_t early, int64_t late) {
    return (late * second.axes[axis].dilation * first.axes[axis].stride + early * first.axes[axis].dilation) /
           kernel.axes[axis].dilation;
  };
  for (int64_t i = 0; i < std::ssize(second.weights); ++i) {
    const int64_t late = i % second.taps();
    const int64_t output = i / second.taps() / second.group_inputs();
    const int64_t middle =
        output / second.group_outputs() * second.group_inputs() + i / second.taps() % second.group_inputs();
    for (int64_t j = 0; j < first.group_inputs() * first.taps(); ++j) {
      const int64_t early = j % first.taps();
      const int64_t input = middle / first.group_outputs() * first.group_inputs() + j / first.taps();
      const int64_t tap = tap_of(0, early / first.axes[1].taps, late / second.axes[1].taps) * x->taps +
                          tap_of(1, early % first.axes[1].taps, late % second.axes[1].taps);
      kernel
          .weights[(output * kernel.group_inputs() + input % kernel.group_inputs()) * kernel.taps() + tap] +=
          second.weights[i] * first.weights[middle * first.group_inputs() * first.taps() + j];
    }
  }
  return kernel;
}

bool differs_at_borders(const Map& first, const Map& second) {
  const auto* early = std::get_if<Kernel>(&first);
  const auto* late = std::get_if<Kernel>(&second);
  return early != nullptr && late != nullptr &&
         !(joins_exactly(early->axes[0], late->axes[0]) && joins_exactly(early->axes[1], late->axes[1]));
}

}  // namespace

Values condensed(Values values) {
  if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end()) return {values[0]};
  return values;
}

double largest_of(const Values& values) {
  double largest = 0;
  for (const double value : values)
    largest = std::isnan(value) ? HUGE_VAL : std::max(largest, std::abs(value));
  return largest;
}

uint64_t size_of(const Extents& shape) {
  const double size = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{});
  if (size < 1 || size > most_elements || shape.size() > 8) {
    refuse("its shape is {}, but a node has 1 to {} elements, on at most 8 axes", list_text(shape),
           most_elements);
  }
  return static_cast<uint64_t>(size);
}

Extents without_leading_ones(Extents shape, std::size_t least_rank) {
  while (shape.size() > least_rank && shape[0] == 1) shape.erase(shape.begin());
  return shape;
}

Matrix Matrix::of(const Values& dense, uint64_t targets) {
  const uint64_t sources = dense.size() / targets;
  return build_matrix(sources, targets, [&](uint64_t source, auto add) {
    for (uint64_t target = 0; target < targets; ++target) add(target, dense[target * sources + source]);
  });
}

bool is_identity(const Map& map) {
  return std::holds_alternative<Diagonal>(map) && weights_of(map) == Values{1};
}

uint64_t source_count(const Map& map) {
  if (const auto* k = std::get_if<Kernel>(&map)) return k->inputs * k->axes[0].source * k->axes[1].source;
  return std::holds_alternative<Matrix>(map) ? std::get<Matrix>(map).starts.size() - 1
                                             : std::get<Diagonal>(map).size;
}

uint64_t target_count(const Map& map) {
  if (const auto* k = std::get_if<Kernel>(&map)) return k->outputs * k->axes[0].target * k->axes[1].target;
  return std::holds_alternative<Matrix>(map) ? std::get<Matrix>(map).target_count
                                             : std::get<Diagonal>(map).size;
}

const Values& weights_of(const Map& map) {
  if (const auto* kernel = std::get_if<Kernel>(&map)) return kernel->weights;
  return std::holds_alternative<Matrix>(map) ? std::get<Matrix>(map).weights
                                             : std::get<Diagonal>(map).factors;
}

void add_reach(const Map& map, uint64_t source, double value, double* sums) {
  for_each_reached(map, source, [&](uint64_t target, double weight) { sums[target] += weight * value; });
}

Values gather_sizes(const Map& map) {
  Values sizes(target_count(map));
  if (const auto* kernel = std::get_if<Kernel>(&map)) {
    const uint64_t area = sizes.size() / kernel->outputs;
    const uint64_t pitch = kernel->weights.size() / kernel->outputs;
    for (uint64_t i = 0; i < kernel->weights.size(); ++i)
      sizes[i / pitch * area] += std::abs(kernel->weights[i]);
    for (uint64_t i = 0; i < sizes.size(); ++i) sizes[i] = sizes[i / area * area];
    return sizes;
  }
  for (uint64_t source = 0; source < source_count(map); ++source)
    for_each_reached(map, source, [&](uint64_t target, double weight) { sizes[target] += std::abs(weight); });
  return sizes;
}

Matrix unrolled(const Map& map) {
  return build_matrix(source_count(map), target_count(map),
                      [&](uint64_t source, auto add) { for_each_reached(map, source, add); });
}

std::optional<Kernel> kernel_of(const Map& first, const Map& second) {
  const auto* early = std::get_if<Kernel>(&first);
  const auto* late = std::get_if<Kernel>(&second);
  if (early != nullptr && late != nullptr) return joined(*early, *late);
  const auto* factors = std::get_if<Diagonal>(early != nullptr ? &second : &first);
  if (factors == nullptr || (early == nullptr && late == nullptr)) return std::nullopt;
  return scaled(early != nullptr ? *early : *late, *factors, early == nullptr);
}

Map compose(const Map& first, const Map& second) {
  if (is_identity(first)) return second;
  if (is_identity(second)) return first;
  if (std::holds_alternative<Diagonal>(first) && std::holds_alternative<Diagonal>(second)) {
    return Diagonal{source_count(first), combined(weights_of(first), weights_of(second), std::multiplies{})};
  }
  if (auto kernel = differs_at_borders(first, second) ? std::nullopt : kernel_of(first, second))
    return std::move(*kernel);
  require_affordable(weight_count(first) * weight_count(second) / source_count(second));
  return build_matrix(source_count(first), target_count(second), [&](uint64_t source, auto add) {
    for_each_reached(first, source, [&](uint64_t middle, double early) {
      if (early != 0)
        for_each_reached(second, middle, [&](uint64_t target, double late) { add(target, early * late); });
    });
  });
}

Matrix difference(const Map& map, const Map& other) {
  const double noise = 1e-12 * largest_of(weights_of(other));
  const auto fill = [&](uint64_t source, auto add) {
    for_each_reached(map, source, add);
    for_each_reached(other, source, [&](uint64_t target, double weight) { add(target, -weight); });
  };
  return build_matrix(source_count(map), target_count(map), fill, noise);
}

bool try_add(Map& map, const Map& other) {
  auto* kernel = std::get_if<Kernel>(&map);
  const auto* twin = std::get_if<Kernel>(&other);
  if (kernel != nullptr || twin != nullptr) {
    if (kernel == nullptr || twin == nullptr || kernel->axes != twin->axes || kernel->groups != twin->groups)
      return false;
    std::ranges::transform(kernel->weights, twin->weights, kernel->weights.begin(), std::plus{});
  } else if (std::holds_alternative<Diagonal>(map) && std::holds_alternative<Diagonal>(other)) {
    map = Diagonal{source_count(map), combined(weights_of(map), weights_of(other), std::plus{})};
  } else {
    map = build_matrix(source_count(map), target_count(map), [&](uint64_t source, auto add) {
      for_each_reached(map, source, add);
      for_each_reached(other, source, add);
    });
  }
  return true;
}

}  // namespace ranvier::nir

// Linear maps from one row of values to another, and how to fuse two into one.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <ranvier/tensor.hpp>
#include <variant>

namespace ranvier::nir {

constexpr int max_extent = 32767;  // of a kernel, along an axis

// One for each element, or a single one for all.
using Values = std::vector<double>;

inline double at(const Values& values, std::size_t i) { return values[values.size() == 1 ? 0 : i]; }
// Shrinks the values to a single one, if they are all equal.
Values condensed(Values values);
double largest_of(const Values& values);  // in size

template <class Combine>
Values combined(const Values& a, const Values& b, Combine combine) {
  Values values(std::max(a.size(), b.size()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = combine(at(a, i), at(b, i));
  return condensed(std::move(values));
}

// Refuses a shape with too many elements for a node.
std::uint64_t size_of(const Extents& shape);
Extents without_leading_ones(Extents shape, std::size_t least_rank);

struct Diagonal {
  std::uint64_t size = 0;
  Values factors{1};
};

// Tap p joins source position target * stride + p * dilation - padding to the target position.
struct Axis {
  std::int64_t source = 1, target = 1, taps = 1, stride = 1, padding = 0, dilation = 1;

  [[nodiscard]] std::int64_t span() const { return dilation * (taps - 1) + 1; }
  friend bool operator==(const Axis&, const Axis&) = default;
};

// Over [channels, height, width].
struct Kernel {
  [[nodiscard]] std::int64_t taps() const { return axes[0].taps * axes[1].taps; }
  [[nodiscard]] std::int64_t group_inputs() const { return inputs / groups; }
  [[nodiscard]] std::int64_t group_outputs() const { return outputs / groups; }

  std::array<Axis, 2> axes;
  std::int64_t inputs = 1, outputs = 1, groups = 1;
  Values weights;  // [outputs, inputs / groups, taps, taps]
};

// The weights that are not 0, by source.
struct Matrix {
  // From [targets, sources].
  static Matrix of(const Values& dense, std::uint64_t targets);

  std::uint64_t target_count = 0;
  std::vector<std::uint64_t> starts{0};
  std::vector<std::uint32_t> targets;
  Values weights;
};

using Map = std::variant<Diagonal, Kernel, Matrix>;

bool is_identity(const Map& map);
std::uint64_t source_count(const Map& map);
std::uint64_t target_count(const Map& map);
const Values& weights_of(const Map& map);
// Adds what one source's value gives to each target's sum.
void add_reach(const Map& map, std::uint64_t source, double value, double* sums);
// For each target, the sum of its weights' sizes, or more.
Values gather_sizes(const Map& map);

Matrix unrolled(const Map& map);
// `second` after `first`. It is a kernel if one can be that exactly.
Map compose(const Map& first, const Map& second);
// The kernel that equals the two in sequence, away from the borders, if there is one.
std::optional<Kernel> kernel_of(const Map& first, const Map& second);
// `map` less `other`, without the weights that cancel.
Matrix difference(const Map& map, const Map& other);
// Adds `other` to `map`, unless that would unroll a kernel.
bool try_add(Map& map, const Map& other);

}  // namespace ranvier::nir

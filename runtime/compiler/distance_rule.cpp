#include "compiler/distance_rule.hpp"

#include <numeric>

#include "compiler/portable_math.hpp"

namespace ranvier::compiler {
namespace {

constexpr std::size_t leaf_targets = 16;
constexpr double few_candidates = 4;  // a box that expects no more is not worth opening

std::vector<Position> positions_in_slice(const RealTensor& all, const Slice& slice, const Position& periods) {
  std::vector<Position> kept(slice.size());
  for (std::uint32_t i = 0; i < kept.size(); ++i) {
    for (std::size_t axis = 0; axis < all.shape[1]; ++axis) {
      double x = all.values[slice.neuron(i) * all.shape[1] + axis];
      if (periods[axis] != 0) x = std::fmod(x, periods[axis]);
      kept[i][axis] = x < 0 ? x + periods[axis] : x;
    }
  }
  return kept;
}

void widen_box(Position& low, Position& high, const Position& point) {
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    low[axis] = std::min(low[axis], point[axis]);
    high[axis] = std::max(high[axis], point[axis]);
  }
}

}  // namespace

Geometry::Geometry(const Keys& keys, const ConnectionEnd& from, const ConnectionEnd& to,
                   const RealTensor& periods) {
  const std::string source = quote(from.keys->name());
  const std::string target = quote(to.keys->name());
  if (!from.keys->has("positions") && !to.keys->has("positions") && from.whole_shape != to.whole_shape) {
    keys.fail(
        "",
        "{} has the shape {} and {} has {}, so their indices give no distances; add 'positions' to either",
        source, list_text(from.whole_shape), target, list_text(to.whole_shape));
  }
  const RealTensor starts = read_positions(*from.keys, from.whole_shape);
  const RealTensor ends = read_positions(*to.keys, to.whole_shape);
  const std::uint64_t axes = starts.shape[1];
  if (ends.shape[1] != axes)
    keys.fail("", "the positions of {} have {} axes, and those of {} have {}", source, axes, target,
              ends.shape[1]);
  if (!periods.shape.empty() && periods.shape != Extents{axes})
    keys.fail("period", "its shape is {}, but it is one number, or one for each of the {} axes",
              list_text(periods.shape), axes);
  for (std::size_t axis = 0; axis < axes && !periods.values.empty(); ++axis)
    periods_[axis] = periods.values[periods.shape.empty() ? 0 : axis];
  sources = positions_in_slice(starts, from.slice, periods_);
  targets = positions_in_slice(ends, to.slice, periods_);
}

double Geometry::distance(const Position& point, const Position& low, const Position& high) const {
  double squares = 0;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const double below = low[axis] - point[axis];
    const double above = point[axis] - high[axis];
    double gap = std::max(std::max(below, above), 0.0);
    if (periods_[axis] != 0) gap = std::min(gap, periods_[axis] + std::min(below, above));
    squares += gap * gap;
  }
  return std::sqrt(squares);
}

double Geometry::diameter() const {
  Position low = sources[0];
  Position high = low;
  for (const Position& point : sources) widen_box(low, high, point);
  for (const Position& point : targets) widen_box(low, high, point);
  double squares = 0;
  for (std::size_t axis = 0; axis < low.size(); ++axis) {
    const double gap = std::min(high[axis] - low[axis], periods_[axis] != 0 ? periods_[axis] / 2 : HUGE_VAL);
    squares += gap * gap;
  }
  return std::sqrt(squares);
}

// The radius is widened a little, so that rounding does not decide for a pair that lies on it.
DistanceRule::DistanceRule(const Geometry& geometry, double peak, double radius,
                           const std::optional<Formula>& falloff)
    : geometry_(geometry), peak_(peak), reach_(radius * (1 + 1e-9)), order_(geometry.targets.size()) {
  if (falloff) {
    const bool is_gaussian = falloff->name == "gaussian";
    if ((!is_gaussian && falloff->name != "exponential") || falloff->has_arithmetic)
      refuse("it must be \"gaussian(std)\" or \"exponential(beta)\"; 'probability' scales either");
    falloff_ = is_gaussian ? Falloff::gaussian : Falloff::exponential;
    length_ = *falloff->numbers({is_gaussian ? "std|sigma" : "beta"}, 1)[0];
    if (length_ <= 0) refuse("its length is {}, and must be above 0", length_);
    reach_ = std::min(reach_, length_ * (is_gaussian ? 8 : 32));  // where either has fallen to e^-32
  }
  std::iota(order_.begin(), order_.end(), 0);
  boxes_.resize(2 * std::bit_ceil((order_.size() - 1) / leaf_targets + 1));
  build(1, order_);
}

// Ties are broken by index and leaves are sorted, so the order does not depend on the standard library.
void DistanceRule::build(std::size_t node, std::span<std::uint32_t> held) {
  const std::vector<Position>& points = geometry_.targets;
  Box& box = boxes_[node] = {points[held[0]], points[held[0]]};
  for (const std::uint32_t target : held) widen_box(box.low, box.high, points[target]);
  if (held.size() <= leaf_targets) {
    std::ranges::sort(held);
    return;
  }
  std::size_t widest = 0;
  for (std::size_t axis = 1; axis < box.low.size(); ++axis) {
    if (box.high[axis] - box.low[axis] > box.high[widest] - box.low[widest]) widest = axis;
  }
  const std::size_t half = held.size() / 2;
  std::ranges::nth_element(held, held.begin() + half, {},
                           [&](std::uint32_t target) { return std::pair(points[target][widest], target); });
  build(2 * node, held.first(half));
  build(2 * node + 1, held.subspan(half));
}

double DistanceRule::chance(double distance) const {
  if (distance > reach_) return 0;
  if (falloff_ == Falloff::none) return peak_;
  const double x = distance / length_;
  return peak_ * portable_exp(falloff_ == Falloff::gaussian ? -x * x / 2 : -x);
}

void DistanceRule::draw(std::uint32_t source, RandomDraws& draws, std::vector<std::uint32_t>& targets) const {
  targets.clear();
  draw_in(1, order_, source, draws, targets);
}

void DistanceRule::draw_in(std::size_t node, std::span<const std::uint32_t> held, std::uint32_t source,
                           RandomDraws& draws, std::vector<std::uint32_t>& targets) const {
  const double bound =
      chance(geometry_.distance(geometry_.sources[source], boxes_[node].low, boxes_[node].high));
  if (bound < 1e-300) return;
  const auto count = static_cast<double>(held.size());
  if (held.size() > leaf_targets && bound * count > few_candidates) {
    draw_in(2 * node, held.first(held.size() / 2), source, draws, targets);
    draw_in(2 * node + 1, held.subspan(held.size() / 2), source, draws, targets);
    return;
  }
  // Skips from candidate to candidate by geometric gaps.
  const double gap_scale = bound >= 1 ? 0 : 1 / log_of_complement(bound);
  for (std::size_t next = 0; next < held.size(); ++next) {
    const double gap = bound >= 1 ? 0 : portable_log(draws.fraction()) * gap_scale;
    if (gap >= static_cast<double>(held.size() - next)) return;
    next += static_cast<std::size_t>(gap);
    const double own = chance(geometry_.distance(source, held[next]));
    if (own >= bound || (own > 0 && draws.fraction() * bound < own)) targets.push_back(held[next]);
  }
}

}  // namespace ranvier::compiler

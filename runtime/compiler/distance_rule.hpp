// Wiring by distance: where the neurons of a connection lie, and which of them reach each other.
#pragma once

#include "compiler/connection_end.hpp"
#include "compiler/random_words.hpp"

namespace ranvier::compiler {

class Geometry {
 public:
  // `periods` is the key `period`, or has no values.
  Geometry(const Keys& keys, const ConnectionEnd& from, const ConnectionEnd& to, const RealTensor& periods);

  // From a point to the nearest point of a box, the shorter way round each axis that wraps.
  [[nodiscard]] double distance(const Position& point, const Position& low, const Position& high) const;
  [[nodiscard]] double distance(std::uint32_t source, std::uint32_t target) const {
    return distance(sources[source], targets[target], targets[target]);
  }
  // No pair is farther apart.
  [[nodiscard]] double diameter() const;

  std::vector<Position> sources;
  std::vector<Position> targets;

 private:
  Position periods_{};  // 0 for an axis that does not wrap
};

// Joins each pair with a chance that falls with distance. A k-d tree of the targets bounds the chance in each
// of its boxes. Candidates are drawn with that bound and then thinned, so a row costs about its synapses.
class DistanceRule {
 public:
  // `falloff` is that key's formula, if it is given. The geometry must outlive the rule.
  DistanceRule(const Geometry& geometry, double peak, double radius, const std::optional<Formula>& falloff);

  void draw(std::uint32_t source, RandomDraws& draws, std::vector<std::uint32_t>& targets) const;
  // No synapse is longer.
  [[nodiscard]] double reach() const { return reach_; }

 private:
  enum class Falloff : std::uint8_t { none, gaussian, exponential };
  struct Box {
    Position low;
    Position high;
  };

  // Node n has the children 2n and 2n + 1, each with half of its targets.
  void build(std::size_t node, std::span<std::uint32_t> held);
  void draw_in(std::size_t node, std::span<const std::uint32_t> held, std::uint32_t source,
               RandomDraws& draws, std::vector<std::uint32_t>& targets) const;
  [[nodiscard]] double chance(double distance) const;

  const Geometry& geometry_;
  double peak_;
  double reach_;
  Falloff falloff_ = Falloff::none;
  double length_ = 1;
  std::vector<std::uint32_t> order_;
  std::vector<Box> boxes_;
};

}  // namespace ranvier::compiler

// What several operators need: common keys, checks, and random vectors.
#pragma once

#include <numbers>
#include <ranvier/operator.hpp>

namespace ranvier::operators {

constexpr Index any_number = 4096;  // of operands
constexpr int longest = 1 << 28;

// In the order of Combination.
constexpr const char* combinations = "add|sub|mul|and|or|majority|xor|xnor|equal|implies|mod|div";

inline NumberSpec<double> real(std::optional<double> fallback, const char* doc) {
  constexpr double most = std::numeric_limits<float>::max();
  return {.min = -most, .max = most, .fallback = fallback, .optional = true, .doc = doc};
}

inline std::vector<float> floats(const Array<double>& array) {
  return {array.values().begin(), array.values().end()};
}

inline Lengths lengths_of(const Array<double>& array) {
  Lengths lengths(array.shape().rank());
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) lengths[axis] = array.shape()[axis];
  return lengths.empty() ? Lengths{1} : lengths;
}

inline Lengths lengths(std::same_as<int> auto... each) { return {static_cast<std::uint64_t>(each)...}; }

inline void require_rank(const Plan& p, const Operand& x, std::size_t rank, const char* wanted) {
  if (x.lengths.size() != rank) p.fail("{}, but it must be {}", x, wanted);
}

inline void require_matrix(const Plan& p, const Array<double>& array, const char* wanted) {
  if (array.shape().rank() != 2 || array.size() == 0)
    p.fail(array, "its shape is {}, but it must be {}", array.shape(), wanted);
}

inline void require_as_many(const Plan& p, const Operand& a, const Operand& b) {
  if (a.size() != b.size()) p.fail("{} and {}, but they must have as many elements", a, b);
}

// A key that an array makes needless must agree with it.
inline void require_agreement(const Plan& p, const Param& key, std::uint64_t found,
                              const Array<double>& array) {
  if (key.given() && static_cast<std::uint64_t>(*key) != found)
    p.fail(key, "it is {}, but '{}' has shape {}", *key, array.key(), array.shape());
}

inline void warn_unused(const Plan& p, std::initializer_list<const Key*> keys, std::string_view why) {
  for (const Key* key : keys) {
    if (key->given()) p.warn(*key, "it has no effect {}", why);
  }
}

// In the open interval from 0 to 1.
inline std::vector<double> uniform(const Sampler& sampler, Index row, Index purpose, std::size_t count) {
  std::vector<int> drawn(count);
  sampler.uniform(row, purpose, Unsigned{31}, drawn);
  std::vector<double> shares(count);
  for (std::size_t i = 0; i < count; ++i) shares[i] = std::ldexp(drawn[i] + 0.5, -31);
  return shares;
}

// By Box and Muller's transform.
inline std::vector<double> gaussian(const Sampler& sampler, Index row, std::size_t count) {
  std::vector<double> values = uniform(sampler, row, 0, count + count % 2);
  for (std::size_t i = 0; i < count; i += 2) {
    const double radius = std::sqrt(-2 * std::log(values[i]));
    const double angle = 2 * std::numbers::pi * values[i + 1];
    values[i] = radius * std::cos(angle);
    values[i + 1] = radius * std::sin(angle);
  }
  values.resize(count);
  return values;
}

inline double dot(std::span<const double> a, std::span<const double> b) {
  return Team(0, 0).sum(static_cast<int>(a.size()), [&](int i) { return a[i] * b[i]; });
}

// Returns false for a vector too short to have a direction, and leaves it as it is.
inline bool make_unit(std::vector<double>& vector) {
  const double square = dot(vector, vector);
  if (square <= 1e-12) return false;
  for (double& value : vector) value /= std::sqrt(square);
  return true;
}

}  // namespace ranvier::operators

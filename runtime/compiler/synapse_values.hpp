// The numbers that a key such as `weights` gives to each synapse of a wiring rule.
#pragma once

#include "compiler/portable_math.hpp"
#include "compiler/random_distribution.hpp"
#include "compiler/wiring_rule.hpp"

namespace ranvier::compiler {

class SynapseValues {
 public:
  // The rule must outlive it.
  SynapseValues(const Keys& keys, const ranvier_parameter& parameter, WiringRule& rule, DrawKey draws,
                std::vector<std::string>& warnings);

  // Writes a number for each of a source's synapses. Safe to call from several threads at once.
  void row(std::uint32_t source, std::span<const std::uint32_t> targets, double* out) const;

  [[nodiscard]] std::string key() const { return parameter_.name; }
  [[nodiscard]] bool is_delay() const { return key() == "delay" || key() == "delays"; }
  // The table's column that it takes, if it takes one.
  [[nodiscard]] std::optional<std::size_t> column() const { return column_; }
  [[nodiscard]] double least() const { return least_; }
  [[nodiscard]] double greatest() const { return greatest_; }

 private:
  enum class Kind : std::uint8_t { constant, range, matrix, list, distribution, distance };

  void read_array(const Keys& keys);
  void read_column(std::size_t column, bool may_round, std::string& warning);
  void read_distribution(const Formula& formula, std::string& warning);
  void read_distance(double longest);

  // A row's numbers in the key's own terms, as they are drawn or read.
  void given_row(std::uint32_t source, std::span<const std::uint32_t> targets, double* out) const;
  [[nodiscard]] double given(std::uint64_t index) const {
    return array_.reals.values.empty() ? array_.integers.values[index] : array_.reals.values[index];
  }
  // Every number passes through here on its way to the model: the key's arithmetic, and then any rounding.
  [[nodiscard]] double stored(double number) const {
    const double real = offset_ + scale_ * number;
    return is_integer_ ? nearest_integer(real) : real;
  }
  void set_extremes(double one, double other);

  const ranvier_parameter& parameter_;
  const WiringRule& rule_;
  DrawKey draws_;
  bool is_integer_;
  Kind kind_ = Kind::constant;
  Argument array_;
  std::optional<std::size_t> column_;
  std::optional<RandomDistribution> distribution_;
  const Geometry* geometry_ = nullptr;
  double scale_ = 1;
  double offset_ = 0;
  double least_ = 0;
  double greatest_ = 0;
};

}  // namespace ranvier::compiler

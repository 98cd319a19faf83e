// Loihi's learning rules: sums of products, parsed from text. docs/guides/learning.md gives the grammar.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ranvier::loihi {

enum class Name : std::uint8_t { x0, y0, x1, x2, y1, y2, y3, w, d, t };

// `name + offset`, or the sign of that.
struct Factor {
  Name name = Name::x0;
  int offset = 0;
  bool sign_only = false;

  [[nodiscard]] int bits() const { return name <= Name::y0 ? 1 : name <= Name::y3 ? 7 : 9; }
};

enum class Dependency : std::uint8_t { pre_spike, post_spike, epoch };

// dependency * mantissa * 2^exponent * factors
struct Product {
  Dependency dependency = Dependency::epoch;
  int decimation = 0;  // the K of uK
  int mantissa = 1;
  int exponent = 0;
  std::vector<Factor> factors;
};

using Rule = std::vector<Product>;

// Products are computed exactly, as two 32-bit halves, which is room for this many bits of factors.
constexpr int max_factor_bits = 49;
constexpr std::size_t max_rule_length = 4096;

// Throws std::invalid_argument, naming the place in the text and the cause.
Rule parse_rule(std::string_view text);

}  // namespace ranvier::loihi

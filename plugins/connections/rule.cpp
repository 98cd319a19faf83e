// A recursive-descent parser for Loihi's learning rules.
#include "rule.hpp"

#include <array>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>

namespace ranvier::loihi {
namespace {

constexpr std::array<std::string_view, 10> spellings{"x0", "y0", "x1", "x2", "y1", "y2", "y3", "w", "d", "t"};
constexpr std::int64_t max_number = 1 << 30;

// digits * 2^exponent
struct Number {
  std::int64_t digits = 1;
  std::int64_t exponent = 0;
};

class Parser {
 public:
  explicit Parser(std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (std::string_view(" \t\r\n").find(text[i]) != std::string_view::npos) continue;
      text_ += text[i];
      columns_.push_back(i + 1);
    }
    columns_.push_back(text.size() + 1);
  }

  Rule rule() {
    Rule products{product(sign().value_or(1))};
    while (const auto next = sign()) products.push_back(product(*next));
    if (at_ != text_.size()) fail("expected '+', '-' or '*'");
    return products;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { fail_at(at_, cause); }
  [[noreturn]] void fail_at(std::size_t at, const std::string& cause) const {
    throw std::invalid_argument("at character " + std::to_string(columns_[at]) + ": " + cause);
  }

  [[nodiscard]] bool at_digit() const { return at_ < text_.size() && text_[at_] >= '0' && text_[at_] <= '9'; }

  bool accept(std::string_view token) {
    if (!std::string_view(text_).substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void close_bracket() {
    if (!accept(")")) fail("expected ')'");
  }

  std::optional<int> sign() {
    if (accept("-")) return -1;
    return accept("+") ? std::optional(1) : std::nullopt;
  }

  std::optional<Name> name() {
    for (std::size_t i = 0; i < spellings.size(); ++i) {
      if (accept(spellings[i])) return static_cast<Name>(i);
    }
    return std::nullopt;
  }

  std::int64_t digits() {
    if (!at_digit()) fail("expected a number");
    std::int64_t value = 0;
    for (; at_digit(); ++at_) {
      value = value * 10 + (text_[at_] - '0');
      if (value > max_number) fail("the number is above 2^30");
    }
    if (at_ < text_.size() && text_[at_] == '.') {
      fail("numbers are integers or powers of two, such as 3*2^-2");
    }
    return value;
  }

  Number number() {
    Number result;
    if (!accept("2^")) {
      result.digits = digits();
      if (!accept("*2^")) return result;
    }
    const int direction = sign().value_or(1);
    result.exponent = direction * digits();
    return result;
  }

  [[nodiscard]] int as_offset(Number number, int direction) const {
    for (; number.exponent < 0 && number.digits != 0 && number.digits % 2 == 0; ++number.exponent) {
      number.digits /= 2;
    }
    if (number.digits == 0) return 0;
    if (number.exponent < 0) fail("what is added to a variable must be an integer");
    if (number.exponent > 30 || number.digits << number.exponent > max_number) {
      fail("the number is above 2^30");
    }
    return direction * static_cast<int>(number.digits << number.exponent);
  }

  int optional_offset() {
    const auto direction = sign();
    return direction ? as_offset(number(), *direction) : 0;
  }

  void scale_by(Number number, int direction) {
    scale_.digits *= direction * number.digits;
    scale_.exponent += number.exponent;
    if (std::abs(scale_.digits) > max_number) fail("the product's numbers multiply to more than 2^30");
  }

  void bracket(Product& product) {
    const int lead = sign().value_or(1);
    if (const auto first = name()) {
      product.factors.push_back({*first, lead * optional_offset()});
      scale_by({}, lead);
    } else {
      const Number constant = number();
      if (const auto direction = sign()) {
        const auto second = name();
        if (!second) fail("expected a variable");
        product.factors.push_back({*second, as_offset(constant, lead * *direction)});
        scale_by({}, *direction);
      } else {
        scale_by(constant, lead);
      }
    }
    close_bracket();
  }

  void item(Product& product, bool& has_dependency) {
    const std::size_t start = at_;
    if (accept("sgn(")) {
      const auto field = name();
      if (!field || *field < Name::w) fail_at(start, "sgn takes w, d or t");
      product.factors.push_back({*field, optional_offset(), true});
      close_bracket();
    } else if (accept("(")) {
      bracket(product);
    } else if (at_digit()) {
      scale_by(number(), 1);
    } else if (accept("u")) {
      if (!at_digit()) fail("expected a digit after 'u'");
      if (has_dependency) fail_at(start, "uK must be the product's only dependency, or its first");
      product.decimation = text_[at_++] - '0';
      has_dependency = true;
    } else if (const auto variable = name()) {
      if (has_dependency || *variable > Name::y0) {
        product.factors.push_back({*variable});
        return;
      }
      product.dependency = *variable == Name::x0 ? Dependency::pre_spike : Dependency::post_spike;
      has_dependency = true;
    } else if (sign()) {
      fail_at(start, "a signed number inside a product needs brackets, as in x0*(-2)*y1");
    } else {
      fail("expected a number, a bracket, sgn(...), uK, or one of x0 x1 x2 y0 y1 y2 y3 w d t");
    }
  }

  Product product(int direction) {
    const std::size_t start = at_;
    Product product;
    bool has_dependency = false;
    scale_ = {direction, 0};
    item(product, has_dependency);
    while (accept("*")) item(product, has_dependency);
    if (!has_dependency) fail_at(start, "the product has no dependency: x0, y0 or uK");

    for (; std::abs(scale_.digits) > 7 && scale_.digits % 2 == 0 && scale_.exponent < 8; ++scale_.exponent) {
      scale_.digits /= 2;
    }
    if (scale_.digits < -8 || scale_.digits > 7 || scale_.exponent < -7 || scale_.exponent > 8) {
      fail_at(start, "the product's scale is " + std::to_string(scale_.digits) + " * 2^" +
                         std::to_string(scale_.exponent) + ", but m * 2^e needs m in -8..7 and e in -7..8");
    }
    product.mantissa = static_cast<int>(scale_.digits);
    product.exponent = static_cast<int>(scale_.exponent);

    int bits = 0;
    for (const Factor& factor : product.factors) bits += factor.bits();
    if (bits > max_factor_bits) {
      fail_at(start, "the product's factors have " + std::to_string(bits) + " bits, and the limit is " +
                         std::to_string(max_factor_bits));
    }
    return product;
  }

  std::string text_;  // without spaces
  std::vector<std::size_t> columns_;
  std::size_t at_ = 0;
  Number scale_;
};

}  // namespace

Rule parse_rule(std::string_view text) {
  if (text.size() > max_rule_length) {
    throw std::invalid_argument("the rule has " + std::to_string(text.size()) +
                                " characters, and the limit is " + std::to_string(max_rule_length));
  }
  return Parser(text).rule();
}

}  // namespace ranvier::loihi

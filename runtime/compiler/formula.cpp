#include "compiler/formula.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/cells.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::string_view bare_name = "distance";  // the one name that needs no parentheses

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

// Takes signs and numbers off the front of a text.
struct ArithmeticText {
  bool take(char sign) {
    rest = delimited::trim(rest, " \t");
    if (!rest.starts_with(sign)) return false;
    rest.remove_prefix(1);
    return true;
  }

  // A number, and then `sign` unless that is 0. Takes nothing if either is missing.
  std::optional<double> take_number(char sign = 0) {
    ArithmeticText ahead{delimited::trim(rest, " \t")};
    double number = 0;
    const auto [end, error] = std::from_chars(ahead.rest.begin(), ahead.rest.end(), number);
    ahead.rest = {end, ahead.rest.end()};
    if (error != std::errc{} || (sign != 0 && !ahead.take(sign))) return std::nullopt;
    rest = ahead.rest;
    return number;
  }

  [[nodiscard]] bool is_done() const { return delimited::trim(rest, " \t").empty(); }

  std::string_view rest;
};

[[noreturn]] void refuse_formula(std::string_view text) {
  refuse("{} is not understood; write a form such as \"normal(20, 5)\" or \"10 * column(delay) - 1\"",
         quote(text));
}

std::string_view first_name(std::string_view parameter) { return parameter.substr(0, parameter.find('|')); }

}  // namespace

bool Formula::is_meant(std::string_view text) {
  const std::size_t last_mark = text.find_last_not_of(name_letters);
  const bool has_extension =
      last_mark != delimited::npos && text[last_mark] == '.' && last_mark + 1 < text.size();
  return !has_extension && (text.find('(') != delimited::npos || text.find(bare_name) != delimited::npos);
}

Formula::Formula(std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == delimited::npos) {
    const std::size_t start = text.find(bare_name);
    if (start == delimited::npos) refuse_formula(text);
    name = bare_name;
    read_arithmetic(text.substr(0, start), text.substr(start + bare_name.size()), text);
    return;
  }
  const std::string_view head = delimited::trim(text.substr(0, open), " \t");
  const std::size_t start = head.find_last_not_of(name_letters) + 1;
  const std::size_t close = text.rfind(')');
  name = in_lower_case(head.substr(start));
  if (name.empty() || close == delimited::npos || close < open) refuse_formula(text);
  read_arithmetic(head.substr(0, start), text.substr(close + 1), text);
  read_arguments(text.substr(open + 1, close - open - 1));
}

void Formula::read_arithmetic(std::string_view before, std::string_view after, std::string_view whole) {
  ArithmeticText front{before};
  ArithmeticText back{after};
  has_arithmetic = !front.is_done() || !back.is_done();
  if (const auto added = front.take_number('+')) {
    offset = *added;
  } else if (const auto reduced = front.take_number('-')) {
    offset = *reduced;
    scale = -1;
  }
  if (front.take('-')) scale = -scale;
  scale *= front.take_number('*').value_or(1);
  // A sign without its number gives a NaN, which is refused below.
  if (back.take('*')) scale *= back.take_number().value_or(NAN);
  if (back.take('/')) scale /= back.take_number().value_or(NAN);
  if (back.take('+')) offset += back.take_number().value_or(NAN);
  if (back.take('-')) offset -= back.take_number().value_or(NAN);
  if (!front.is_done() || !back.is_done() || !std::isfinite(scale) || !std::isfinite(offset))
    refuse_formula(whole);
  if (scale == 0) refuse("{} has a factor of 0; write one number", quote(whole));
}

void Formula::read_arguments(std::string_view list) {
  for (list = delimited::trim(list, " \t"); !list.empty(); list = delimited::trim(list, " \t")) {
    std::string keyword;
    const std::size_t mark = list.find_first_not_of(name_letters);
    if (ArithmeticText rest{list.substr(std::min(mark, list.size()))}; mark != 0 && rest.take('=')) {
      keyword = in_lower_case(list.substr(0, mark));
      list = delimited::trim(rest.rest, " \t");
    }
    const bool is_quoted = list.starts_with('"') || list.starts_with('\'');
    const std::size_t end = std::min(list.find(',', is_quoted ? list.find(list[0], 1) : 0), list.size());
    arguments_.emplace_back(keyword, delimited::trim(list.substr(0, end), " \t\"'"));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
}

std::vector<std::optional<std::string>> Formula::texts(const std::vector<std::string_view>& parameters,
                                                       std::size_t required) const {
  std::vector<std::string_view> names(parameters.size());
  std::ranges::transform(parameters, names.begin(), first_name);
  const std::string form = fmt::format("{}({})", name, fmt::join(names, ", "));
  std::vector<std::optional<std::string>> given(parameters.size());
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const std::string& keyword = arguments_[i].first;
    const auto has_keyword = [&](std::string_view parameter) {
      return fmt::format("|{}|", parameter).find('|' + keyword + '|') != std::string::npos;
    };
    const std::size_t place =
        keyword.empty() ? i : std::ranges::find_if(parameters, has_keyword) - parameters.begin();
    if (place >= given.size() && keyword.empty()) refuse("{} is given {} arguments", form, arguments_.size());
    if (place >= given.size()) refuse("{} has no argument {}", form, quote(keyword));
    if (given[place]) refuse("{} is given '{}' twice", form, names[place]);
    given[place] = arguments_[i].second;
  }
  for (std::size_t i = 0; i < required; ++i) {
    if (!given[i]) refuse("{} needs '{}'", form, names[i]);
  }
  return given;
}

std::vector<std::optional<double>> Formula::numbers(const std::vector<std::string_view>& parameters,
                                                    std::size_t required) const {
  const std::vector<std::optional<std::string>> given = texts(parameters, required);
  std::vector<std::optional<double>> parsed(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) continue;
    parsed[i] = delimited::parse_number(*given[i]);
    if (!parsed[i] || std::isnan(*parsed[i]) || (i < required && std::isinf(*parsed[i])))
      refuse("'{}' of {} is {}, not a finite number", first_name(parameters[i]), name, quote(*given[i]));
  }
  return parsed;
}

}  // namespace ranvier::compiler

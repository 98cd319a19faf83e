#include "compiler/column_names.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

// In lower case. A word ends at punctuation, and before a capital that follows a small letter.
Names words_of(std::string_view heading) {
  Names words;
  char before = ' ';
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_in_word = [&](char c) {
    return is_small(c) || is_capital(c) || (c >= '0' && c <= '9') || static_cast<unsigned char>(c) >= 0x80;
  };
  for (const char c : heading) {
    if (is_in_word(c)) {
      if (!is_in_word(before) || (is_capital(c) && is_small(before))) words.emplace_back();
      words.back() += is_capital(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    before = c;
  }
  return words;
}

std::string squashed(std::string_view heading) {
  const Names words = words_of(heading);
  return std::accumulate(words.begin(), words.end(), std::string());
}

template <class Matches>
std::vector<std::size_t> columns_where(const Names& heading, Matches matches) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < heading.size(); ++i) {
    if (matches(heading[i])) found.push_back(i);
  }
  return found;
}

}  // namespace

bool has_word(std::string_view heading, std::string_view word) {
  return std::ranges::count(words_of(heading), word) != 0;
}

std::optional<std::size_t> find_column(const Names& heading, const std::vector<std::string_view>& names) {
  for (const bool is_whole : {true, false}) {
    for (const std::string_view name : names) {
      if (!is_whole && name.size() == 1) continue;
      const auto matches = [&](const std::string& cell) {
        return is_whole ? squashed(cell) == squashed(name) : has_word(cell, name);
      };
      const std::vector<std::size_t> found = columns_where(heading, matches);
      if (found.empty()) continue;
      if (found.size() == 1) return found[0];
      // Beside "pre_type" and "pre_x", the neuron is in "pre_id".
      const std::vector<std::size_t> ids = columns_where(heading, [&](const std::string& cell) {
        return matches(cell) && (has_word(cell, "id") || has_word(cell, "index") || has_word(cell, "idx"));
      });
      if (ids.size() == 1) return ids[0];
      refuse("the columns {} and {} could both be '{}'", quote(heading[found[0]]), quote(heading[found[1]]),
             names[0]);
    }
  }
  return std::nullopt;
}

std::string number_as_name(double number) {
  if (number != std::floor(number) || std::abs(number) >= 0x1p53)
    refuse("{} is no exact integer, and so no neuron's name; give long ids as text", number);
  return std::to_string(static_cast<std::int64_t>(number));
}

}  // namespace ranvier::compiler

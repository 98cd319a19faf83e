// Turns users' names into identifiers and comments, so that no name can become code.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ranvier::kernels::c {

bool is_word_character(char c);
bool is_keyword_of_cpp_alone(std::string_view name);

// Letters, digits and single underscores: a part of an identifier.
std::string word_of(std::string_view name);

// Printable ASCII that can neither end a comment nor draw a warning in one.
std::string comment_text(std::string_view text);

// The identifiers of one struct or one file, each handed out once.
class Scope {
 public:
  void reserve(std::string identifier) { taken_.insert(std::move(identifier)); }
  // The name itself, if that is free and legal in both C and C++.
  std::string claim(std::string_view name);
  // The names that need no change are served first, so that none of them loses its own to another.
  std::vector<std::string> claim_all(const std::vector<std::string>& names);

 private:
  std::set<std::string, std::less<>> taken_;
  std::map<std::string, int> repeats_;  // of each name that was wanted more than once
};

}  // namespace ranvier::kernels::c

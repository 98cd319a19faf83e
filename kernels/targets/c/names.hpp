// Turns users' names into identifiers and comments, so that no name can become code.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ranvier::kernels::c {

bool is_word_character(char c);

// Letters, digits and single underscores: a part of an identifier. A character beyond ASCII gives its code
// point, as in "u00e9", so that names in other scripts stay apart.
std::string word_of(std::string_view name);

// Printable ASCII that can neither end a comment nor draw a warning in one.
std::string comment_text(std::string_view text);

// A member of a struct in the header. A program that includes it may be C++, or have macros of its own such
// as `I`. Where the name is taken so, the member has the spare one.
struct Member {
  // The lines that declare it, with the name between the two texts.
  [[nodiscard]] std::string declaration(std::string_view before, std::string_view after) const;

  std::string name;
  std::string spare = {};  // empty if no program is likely to take the name
};

// The identifiers of one struct or one file, each handed out once.
class Scope {
 public:
  void reserve(std::string identifier) { taken_.insert(std::move(identifier)); }
  // The name itself, if that is free and legal in C.
  std::string claim(std::string_view name);
  // The names that need no change are served first, so that none of them loses its own to another.
  std::vector<Member> claim_members(const std::vector<std::string>& names);

 private:
  std::set<std::string, std::less<>> taken_;
  std::map<std::string, int> repeats_;  // of each name that was wanted more than once
};

}  // namespace ranvier::kernels::c

// Turns the names of nodes, which may hold any bytes, into names that a network file allows.
#pragma once

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <set>
#include <string>
#include <string_view>

namespace ranvier::nir {

// How many bytes the first character has; 0 if it is not UTF-8, or is a control character.
inline std::size_t character_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  return utf::is_valid_codepoint(code) && !is_control ? end - text.data() : 0;
}

// Valid UTF-8 on one line, with '_' for what is not and for any of `forbidden`.
inline std::string printable(std::string_view text, std::string_view forbidden = "",
                             std::size_t longest = std::string::npos) {
  std::string out;
  while (!text.empty() && out.size() < longest) {
    const std::size_t length = character_length(text);
    out += length == 0 || forbidden.find(text[0]) != std::string_view::npos ? "_" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

// Hands out names that differ, each as near to what is wanted as it may be.
class Names {
 public:
  explicit Names(std::string_view forbidden) : forbidden_(forbidden) {}

  [[nodiscard]] bool allows(const std::string& name) const {
    return name == printable(name, forbidden_, longest);
  }

  std::string take(std::string_view wanted) {
    const std::string stem = printable(wanted, forbidden_, longest);
    std::string name = stem;
    for (int copy = 2; !taken_.insert(name).second; ++copy) name = stem + '_' + std::to_string(copy);
    return name;
  }

 private:
  static constexpr std::size_t longest = 180;
  std::string_view forbidden_;
  std::set<std::string> taken_;
};

}  // namespace ranvier::nir

// From the names of nodes, which may hold anything, to those of a network.
#pragma once

#include <algorithm>
#include <bit>
#include <set>
#include <string>
#include <string_view>

namespace ranvier::nir {

// How many bytes the first character has; 0 if it is not UTF-8, or is a control character.
inline std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return lead < 0x20 || lead == 0x7f ? 0 : 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  unsigned code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  const unsigned least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  return code < least || code > 0x10ffff || code >> 11 == 0x1b ? 0 : length;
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

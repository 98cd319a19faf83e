// Parses TOML with toml++, after rejecting input that is too large or too deeply nested for it.
#include "network/toml_file.hpp"

#include <algorithm>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

// Where a string or a comment that begins here ends.
std::size_t end_of_quoted(std::string_view text, std::size_t at) {
  if (text[at] == '#') return text.find('\n', at);
  const char mark = text[at];
  const std::string fence(text.substr(at, 3) == std::string(3, mark) ? 3 : 1, mark);
  for (at += fence.size(); at < text.size() && !text.substr(at).starts_with(fence); ++at) {
    if (mark == '"' && text[at] == '\\') ++at;
  }
  return text.find_first_not_of(mark, at);
}

// toml++ limits how deep values nest, but not keys, and a key of many parts overflows its stack.
void check_key_depth(std::string_view text, const std::string& name) {
  constexpr int most_parts = 16;
  int parts = 1;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '\n' || c == '=' || c == ',') parts = 1;
    if (c == '.' && ++parts > most_parts) {
      refuse("{}:{}: a key is past the limit of {} parts", name,
             1 + std::ranges::count(text.substr(0, at), '\n'), most_parts);
    }
    at = c == '#' || c == '"' || c == '\'' ? end_of_quoted(text, at) : at + 1;
  }
}

}  // namespace

TomlFile::TomlFile(std::string_view text, std::string name, int newest_format) : name_(std::move(name)) {
  check_key_depth(text, name_);
  try {
    root_ = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    refuse("{}:{}:{}: {}", name_, at.line, at.column, error.description());
  }
  const toml::node* format = root_.get("format");
  if (format == nullptr)
    refuse("{}:1: the key 'format' is missing; begin the file with: format = {}", name_, newest_format);
  if (const auto version = integer(root_, "format", 0, INT64_MAX); version < 1 || version > newest_format) {
    fail(*format, "format",
         fmt::format("the file has format {}, and this release reads format {}", version,
                     newest_format == 1 ? "1" : fmt::format("1 to {}", newest_format)));
  }
}

void TomlFile::fail(const toml::node& node, std::string_view path, std::string_view cause) const {
  refuse("{}:{}: {}{}{}", name_, node.source().begin.line, path, path.empty() ? "" : ": ", cause);
}

const toml::table& TomlFile::as_table(const toml::node& node, std::string_view path) const {
  if (!node.is_table()) fail(node, path, fmt::format("it must be a table, written [{}]", path));
  return *node.as_table();
}

std::int64_t TomlFile::integer(const toml::table& table, std::string_view key, std::int64_t min,
                               std::int64_t max) const {
  const toml::node* node = table.get(key);
  if (node == nullptr) fail(table, "", fmt::format("the key '{}' is missing", key));
  const auto value = node->is_number() ? node->value<std::int64_t>() : std::nullopt;
  if (!value) fail(*node, key, "it must be an integer");
  if (*value < min || *value > max) {
    fail(*node, key, fmt::format("the value is {}, outside {}..{}", *value, min, max));
  }
  return *value;
}

void TomlFile::allow_only(const toml::table& table, const std::vector<std::string>& keys) const {
  for (const auto& [key, node] : table) {
    if (std::ranges::find(keys, key.str()) != keys.end()) continue;
    fail(node, "", fmt::format("the key {} is not known{}", quote(key.str()), suggestion(key.str(), keys)));
  }
}

std::string read_toml_text(const std::string& file) {
  return read_checked_file(file, [](std::string_view /*start*/, std::uint64_t length) {
    constexpr std::size_t limit = 32 << 20;
    if (length > limit) refuse("it is past the limit of {} bytes; keep large arrays in .npy files", limit);
  });
}

}  // namespace ranvier

#include "network/toml_file.hpp"

#include <algorithm>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier {

TomlFile::TomlFile(std::string_view text, std::string name) : name_(std::move(name)) {
  try {
    root_ = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    refuse("{}:{}:{}: {}", name_, at.line, at.column, error.description());
  }
  const toml::node* format = root_.get("format");
  if (format == nullptr) refuse("{}:1: the key 'format' is missing; begin the file with: format = 1", name_);
  if (const auto version = integer(root_, "format", 0, INT64_MAX); version != 1) {
    fail(*format, "format", fmt::format("the file has format {}, and this release reads format 1", version));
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
  constexpr std::size_t limit = 32 << 20;
  std::string text = read_file(file, limit + 1);
  if (text.size() > limit) {
    refuse("{}: it is past the limit of {} bytes; keep large arrays in .npy files", file, limit);
  }
  return text;
}

}  // namespace ranvier

// A parsed TOML file whose errors give file and line. Network files and board profiles both use it.
#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

namespace ranvier {

class TomlFile {
 public:
  // Parses the text, and requires a `format` from 1 to the newest.
  TomlFile(std::string_view text, std::string name, int newest_format);

  [[nodiscard]] const toml::table& root() const { return root_; }

  // `path` is the dotted name of the node.
  [[noreturn]] void fail(const toml::node& node, std::string_view path, std::string_view cause) const;
  [[nodiscard]] const toml::table& as_table(const toml::node& node, std::string_view path) const;
  [[nodiscard]] std::int64_t integer(const toml::table& table, std::string_view key, std::int64_t min,
                                     std::int64_t max) const;
  void allow_only(const toml::table& table, const std::vector<std::string>& keys) const;

 private:
  std::string name_;
  toml::table root_;
};

// Reads a file, and refuses one above 32 MiB, which is more likely a mistake than TOML.
std::string read_toml_text(const std::string& file);

}  // namespace ranvier
